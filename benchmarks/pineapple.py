"""The pineapple paper at its own size, on simulated fruit: the upload, a first run, and a second."""

import argparse
import time
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from app.demo.pineapple import files_of, pineapples, registration_of
from app.training.schemas import PAPERS
from benchmarks.conditions import print_conditions
from benchmarks.experiment import timed_run
from tests.support.lab import ok
from tests.support.rigs import signed_in_lab

STUDY = "/studies/pineapples"
FILES_A_REQUEST = 500
EPOCHS = 100


def peak_mb(processes):
    """The kernel's own high-water mark, which misses no spike. Linux only."""
    statuses = (Path(f"/proc/{process.pid}/status").read_text() for process in processes)
    return sum(int(status.split("VmHWM:")[1].split()[0]) for status in statuses) * 1024 // 10**6


def register(api, fruit):
    new = {"slug": "pineapples", "name": "Pineapples", "protocol": "pineapple-thermal", "simulated": True}
    ok(api.post("/studies", json=new))
    rows = [registration_of(*named).model_dump(mode="json", exclude_unset=True) for named in fruit.items()]
    ok(api.post(f"{STUDY}/fruit/bulk", json=rows))


def upload(api, fruit):
    """Gives the seconds spent in requests, without those of simulating."""
    files, seconds = (file for named in fruit.items() for file in files_of(*named)), 0
    while batch := [("files", (file.name, file.data)) for file in islice(files, FILES_A_REQUEST)]:
        reply = api.post(f"{STUDY}/captures", files=batch, data={"reason": "Storage was not logged."})
        refused = [outcome for outcome in ok(reply) if outcome["status"] != "stored"]
        assert not refused, refused[0]
        seconds += reply.elapsed.total_seconds()
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fruit", type=int, default=1080)
    parser.add_argument("--splits", type=int, default=10)
    arguments = parser.parse_args()
    fruit = pineapples(arguments.fruit)
    with TemporaryDirectory() as folder, signed_in_lab(Path(folder), workers=2) as lab:
        served, api, _ = lab
        api.timeout = 600
        register(api, fruit)
        seconds = upload(api, fruit)
        print(f"{3 * len(fruit)} images uploaded in {seconds:.0f} s", end="; ")
        print(f"web server's peak {peak_mb(served.children('web'))} MB", flush=True)
        started = time.perf_counter()
        dataset = ok(api.post(f"{STUDY}/datasets", json={}))
        print(f"{dataset['rows']} rows frozen in {time.perf_counter() - started:.0f} s", flush=True)
        # With as much patience as epochs, no fit stops early.
        recipe = {"splits": arguments.splits, "max_epochs": EPOCHS, "patience": EPOCHS}
        for seed, name in enumerate(("First", "Second")):
            print(f"{name} run of", end=" ")
            run, _ = timed_run(*lab, dataset=dataset["id"], models=PAPERS["pineapple"], seed=seed, **recipe)
            assert {fit["epochs"] for fit in run["fits"]} == {EPOCHS}
        scores = (f"{result['model']} {result['accuracy']['mean']:.2f}" for result in run["results"])
        print(f"On simulated fruit, which shows only that it learns: {', '.join(scores)}")
        print(f"Sum of the workers' peaks {peak_mb(served.children('worker'))} MB", end="; ")
        print(f"web server's peak {peak_mb(served.children('web'))} MB")
    print_conditions()


if __name__ == "__main__":
    main()
