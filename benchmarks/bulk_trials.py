"""Sends one npz of trials to `fruitlab serve`, each of a fruit of its own. Takes their number."""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.conditions import print_conditions
from benchmarks.peers import jobs
from benchmarks.peers.ours import Fruitlab
from tests.support.lab import ok
from tests.support.served import ServedLab


def peak_mb(lab):
    status = Path(f"/proc/{lab.children('web')[0].pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) // 1000


def main(count):
    with TemporaryDirectory() as folder, ServedLab("serve", Path(folder), workers=0) as lab:
        lab.start().command("user", "add", "admin", "--role", "admin")
        ours, fruit, bundle = Fruitlab(lab, "admin"), jobs.fruit(count), Path(folder) / "trials.npz"
        ours.begin("bulk")
        for start in range(0, count, 2000):
            ok(ours.api.post(f"{ours.url}/fruit/bulk", json=fruit[start : start + 2000]))
        codes = [one["code"] for one in fruit]
        np.savez(bundle, fruit=codes, pressure=jobs.trials(count), pressure_rate_hz=jobs.RATE_HZ)
        before_mb, started = peak_mb(lab), time.perf_counter()
        with bundle.open("rb") as file:
            address = f"{ours.url}/trials/import?reason=Grasped elsewhere"
            stored = ok(ours.api.post(address, files={"file": file}, timeout=None))["stored"]
        print(f"{stored:,} trials stored in {time.perf_counter() - started:.1f} s.")
        print(f"The web server's peak went from {before_mb} to {peak_mb(lab)} MB.")
    print_conditions()


if __name__ == "__main__":
    main(int(sys.argv[1]))
