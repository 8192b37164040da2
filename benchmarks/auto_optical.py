"""`auto` on real spectra and photos, through a served lab, beside the usual models. See docs/auto.md."""

import argparse
import hashlib
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from app.training.splitting import seed_for
from benchmarks import optical_rivals
from benchmarks.auto_accuracy import AEON_PYTHON
from benchmarks.conditions import print_conditions
from benchmarks.optical_sets import SETS
from ml.splits import TEST_SHARE, random_split
from ml.statistics import compare
from tests.support.bundles import frozen, npz
from tests.support.lab import every, ok
from tests.support.rigs import signed_in_lab

SEED = 0
FEW_ROWS = 100  # such a set tests only four or five rows in a split, and gets thrice the splits


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds a folder for each set")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--splits", type=int, default=10)
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir()) / "fruitlab-auto-optical")
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)
    gains = {}
    with tempfile.TemporaryDirectory() as folder, signed_in_lab(Path(folder), workers=1) as (_, api, _):
        for name in options.sets:
            read, rival = SETS[name]
            data, bundle = read(options.data), Path(folder) / f"{name}.npz"
            np.savez(bundle, **data)
            splits = options.splits * (3 if len(data["label"]) < FEW_ROWS else 1)
            run = trained(api, data, splits)
            tested = tested_rows(api, run, data)
            theirs = scores(data["label"], tested, rival_predictions(rival, bundle, tested, options.cache))
            gains[name] = report(name, rival, run, theirs)
    ahead, behind = ([name for name, gain in gains.items() if sign * gain > 1e-9] for sign in (1, -1))
    print(f"auto's mean is ahead on {len(ahead)} of {len(gains)}; behind on {', '.join(behind) or 'none'}.")
    print_conditions()
    sys.exit(0 if not behind and len(ahead) > len(gains) / 2 else 1)


def trained(api, data, splits):
    dataset = frozen(api, npz(**data))
    recipe = {"dataset": dataset["id"], "splits": splits, "seed": SEED}
    run = ok(api.post("/runs", json=recipe))
    while run["status"] in ("queued", "running"):
        time.sleep(2)
        run = ok(api.get(f"/runs/{run['id']}"))
    assert run["status"] == "done", run["error"]
    return run


def tested_rows(api, run, data):
    """(splits, rows): drawn again from the run's seed, and checked against the rows that the run tested."""
    fruit, labels = data["fruit"].tolist(), data["label"].tolist()
    tested = np.zeros((len(run["fits"]), len(fruit)), bool)
    for number, test in enumerate(tested, start=1):
        test[random_split(fruit, labels, seed_for(SEED, number)).test] = True
    first_tests = np.where(tested.any(axis=0), tested.argmax(axis=0) + 1, 0).tolist()
    rows = sorted(every(api, f"/runs/{run['id']}/rows"), key=lambda row: row["row"])
    reported = [(row["fruit"], row["split"] if row["part"] == "test" else 0) for row in rows]
    assert reported == list(zip(fruit, first_tests, strict=True)), "The run drew other splits."
    return tested


def rival_predictions(rival, bundle, tested, cache):
    """Kept by a hash of the data, the splits and the rivals' code."""
    key = hashlib.sha256(bundle.read_bytes() + tested.tobytes() + Path(optical_rivals.__file__).read_bytes())
    if not (file := cache / f"{bundle.stem}-{key.hexdigest()[:16]}.npy").exists():
        np.save(splits := bundle.with_suffix(".npy"), tested)
        python = AEON_PYTHON if rival == "MiniRocket" else [sys.executable]
        subprocess.run([*python, "-m", optical_rivals.__name__, rival, bundle, splits, file], check=True)
    return np.split(np.load(file), tested.sum(axis=1).cumsum()[:-1])


def scores(labels, tested, predictions):
    """Each split's RMSE for numbers, or accuracy for classes."""
    pairs = [(labels[test], predicted) for test, predicted in zip(tested, predictions, strict=True)]
    if labels.dtype.kind == "f":
        return [float(np.sqrt(np.mean((truth - predicted) ** 2))) for truth, predicted in pairs]
    return [float(np.mean(truth == predicted)) for truth, predicted in pairs]


def report(name, rival, run, theirs):
    """Prints a line, and gives how much better `auto` is."""
    measure = "rmse" if run["results"][0]["rmse"] else "accuracy"
    ours = [fit[measure] for fit in sorted(run["fits"], key=lambda fit: fit["split"])]
    paired = compare(ours, theirs, TEST_SHARE)
    low, high = paired.interval
    print(
        f"{name:15} {measure:8} in {len(ours)} splits: auto {np.mean(ours):.4f},",
        f"{rival} {np.mean(theirs):.4f};",
        f"difference {paired.difference:+.4f} (95 %: {low:+.4f} to {high:+.4f})",
        flush=True,
    )
    return paired.difference * (-1 if measure == "rmse" else 1)


if __name__ == "__main__":
    main()
