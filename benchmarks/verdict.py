"""From the fingers being open to the verdict on a real browser's screen, while every worker trains."""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from playwright.sync_api import sync_playwright

from benchmarks.conditions import print_conditions
from benchmarks.grasp_latency import HOLD_S, open_console, start_training, wall_s
from tests.support.bundles import frozen
from tests.support.lab import eventually, ok
from tests.support.rigs import grasping_study, signed_in_lab, station_process
from tests.support.served import finished_run
from tests.support.simulated import grasp_bundle


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--idle", action="store_true", help="measure without training")
    options = parser.parse_args()
    codes = [f"F{number}" for number in range(options.rounds + 1)]
    with (
        TemporaryDirectory() as name,
        signed_in_lab(Path(name), workers=2) as (served, api, pages),
        station_process(api, served.address, Path(name)) as station,
        sync_playwright() as playwright,
    ):
        recipe = {
            "dataset": frozen(api, grasp_bundle(240, hold_s=HOLD_S))["id"],
            "splits": 1,
            "max_epochs": 5,
        }
        run = finished_run(
            api, ok(api.post("/runs", json=recipe | {"models": ["auto", "transformer"]}))["id"]
        )
        epochs = (lambda: 0) if options.idle else start_training(api)
        console = open_console(playwright, served, pages, station)
        for model in run["recipe"]["models"]:
            study = grasping_study(api, codes, hold_s=HOLD_S, speed_mm_s=50)
            ok(api.put(f"{study}/model", json={"run": run["id"], "model": model}))
            times_ms = []
            for code in codes:
                console.open(study, code)
                console.strokes.clear()
                console.press("Grasp")
                time.sleep(HOLD_S + 1)
                shown_s = eventually(lambda: console.tab.evaluate("seen.verdict"), within_s=120)
                trial = ok(api.get(f"{study}/fruit/{code}"))["trials"][0]["id"]
                model_ms = ok(api.get(f"/trials/{trial}/verdict"))["model_ms"]
                if model_ms is not None:  # A trial that failed a check is not judged.
                    times_ms.append((1000 * (shown_s - wall_s(console.strokes[1][1][0])), model_ms))
            # The first grasp waits for the model to load.
            for what, column in zip(
                ("to the screen", "the model's share"), np.transpose(times_ms[1:]), strict=True
            ):
                p50, p95 = np.percentile(column, [50, 95])
                print(f"{model:12} {what:18} n {len(column)}, p50 {p50:5.1f} ms, p95 {p95:5.1f} ms")
        print(f"Meanwhile, the workers trained {epochs()} epochs.")
        print_conditions()


if __name__ == "__main__":
    main()
