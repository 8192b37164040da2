"""The paper's experiment on 240 simulated grasps, through REST, beside a plain Keras loop."""

import argparse
import statistics
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from app.training.schemas import PAPER
from app.training.splitting import seed_for
from benchmarks.conditions import print_conditions
from benchmarks.plain_keras import train_plainly
from tests.support.bundles import frozen
from tests.support.lab import ok
from tests.support.rigs import signed_in_lab
from tests.support.simulated import grasp_bundle


def timed_run(served, api, pages, **recipe):
    """From the POST to `done`, while someone keeps opening the study's pages."""
    started, peak_bytes, waits_s = time.perf_counter(), 0, []
    run = ok(api.post("/runs", json=recipe))
    while run["status"] in ("queued", "running"):
        time.sleep(1)
        peak_bytes = max(peak_bytes, sum(worker.memory_info().rss for worker in served.children("worker")))
        page = ("", "/fruit")[len(waits_s) % 2]
        waits_s.append(pages.client.get(f"/studies/{run['study']}{page}").elapsed.total_seconds())
        run = ok(api.get(f"/runs/{run['id']}"))
    assert run["status"] == "done", run["error"]
    seconds, page_ms = time.perf_counter() - started, 1000 * np.percentile(waits_s, 95)
    print(f"{', '.join(recipe['models'])}: {seconds:.0f} s", end="; ")
    print(f"workers {peak_bytes / 1e9:.2f} GB; pages {page_ms:.0f} ms at p95", flush=True)
    return run, seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--splits", type=int, default=10)
    splits = parser.parse_args().splits
    with TemporaryDirectory() as name:
        bundle = Path(name) / "bundle.npz"
        bundle.write_bytes(grasp_bundle(240))
        with signed_in_lab(Path(name), workers=psutil.cpu_count()) as lab:
            recipe = {"dataset": frozen(lab[1], bundle.read_bytes())["id"], "splits": splits}
            run, ours_s = timed_run(*lab, models=PAPER, **recipe)
            timed_run(*lab, models=["auto"], **recipe)
        jobs = [
            {"model": fit["model"], "seed": seed_for(0, fit["split"]), "epochs": fit["epochs"]}
            for fit in run["fits"]
        ]
        print(f"{sum(job['epochs'] for job in jobs)} epochs in {len(jobs)} fits", flush=True)
        plain = train_plainly(bundle, jobs)
    print(f"plain Keras: {plain['seconds']:.0f} s, which is {plain['seconds'] / ours_s:.1f} times as long")
    for model in PAPER:
        pairs = [
            (ours, theirs)
            for ours, theirs in zip(run["fits"], plain["fits"], strict=True)
            if ours["model"] == model
        ]
        gaps = [ours["accuracy"] - theirs["accuracy"] for ours, theirs in pairs]
        error = statistics.stdev(gaps) / len(gaps) ** 0.5
        print(
            f"{model:22} our accuracy less the plain loop's: {statistics.mean(gaps):+.3f} ± {error:.3f} (SE)"
        )
    print_conditions()


if __name__ == "__main__":
    main()
