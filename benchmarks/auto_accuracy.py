"""Test errors of `auto`, the paper's Transformer and aeon's rockets on the same splits. See docs/auto.md."""

import argparse
import math
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ml.splits import Rows, Split, random_split

RATES_HZ = {"pressure": 100, "vibration": 2200}
LENGTHS_S = (0.5, 1.0, 4.0)
SEEDS = range(10)
ROCKETS = ("MiniRocket", "MultiRocket")
RIVALS = ("transformer", *ROCKETS)
# aeon pins NumPy and numba to versions of its own.
AEON_PYTHON = ["uv", "run", "--isolated", "--no-project", "--with", "aeon==1.6.0", "python"]

Arrays = dict[str, NDArray[Any]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the BioTac set's bundle.npz")
    parser.add_argument(
        "--cache",
        type=Path,
        default=Path(tempfile.gettempdir()) / "fruitlab-auto-accuracy",
        help="where the rivals' predictions are kept; empty it when the data or a rival changes",
    )
    parser.add_argument("--rival", choices=RIVALS, help="only fill the cache for this rival")
    parser.add_argument("--few", action="store_true", help="learn from a quarter of each split's known rows")
    options = parser.parse_args()
    options.cache /= "few" * options.few
    options.cache.mkdir(parents=True, exist_ok=True)
    with np.load(options.data / "bundle.npz") as file:
        data = dict(file) | {"known_share": np.array(0.25 if options.few else 1)}
    if options.rival:
        fill_cache(options.rival, data, options.cache)
        return
    for rival in RIVALS:
        if not all(cache_file(options.cache, rival, length_s).exists() for length_s in LENGTHS_S):
            python = AEON_PYTHON if rival in ROCKETS else [sys.executable]
            command = [*python, "-m", "benchmarks.auto_accuracy"]
            subprocess.run([*command, *sys.argv[1:], "--rival", rival], check=True)
    sys.exit(0 if report(data, options.cache) else 1)


def cache_file(cache: Path, rival: str, length_s: float) -> Path:
    return cache / f"{rival}-{length_s}s.npy"


def fill_cache(rival: str, data: Arrays, cache: Path) -> None:
    predict = rocket_predictions if rival in ROCKETS else own_predictions
    for length_s in LENGTHS_S:
        if not (file := cache_file(cache, rival, length_s)).exists():
            np.save(file, predict(rival, data, length_s))


def report(data: Arrays, cache: Path) -> bool:
    """Prints the table, and says whether both targets are met."""
    truth = np.array([data["label"][split.test] for split in splits_of(data)])
    print(f"Errors in {truth.size} test predictions for each length")
    print(f"{'':12}", *(f"{length_s:5} s" for length_s in LENGTHS_S), "    sum")
    total = {}
    for model in (*RIVALS, "auto"):
        predictions = [
            np.load(cache_file(cache, model, length_s))
            if model in RIVALS
            else own_predictions(model, data, length_s)
            for length_s in LENGTHS_S
        ]
        errors = [int((predicted != truth).sum()) for predicted in predictions]
        total[model] = sum(errors)
        print(f"{model:12}", *(f"{count:7}" for count in (*errors, total[model])), flush=True)
    shares = {"transformer": 0.5, min(ROCKETS, key=total.__getitem__): 0.75}
    # A tie at no errors is not fewer.
    met = {
        rival: total[rival] > 0 and total["auto"] <= share * total[rival] for rival, share in shares.items()
    }
    for rival, share in shares.items():
        print(f"At most {share} of {rival}'s {total[rival]} errors: {'met' if met[rival] else 'NOT met'}")
    return all(met.values())


def splits_of(data: Arrays) -> Sequence[Split]:
    labels, splits = data["label"], []
    for seed in SEEDS:
        split, draw = random_split(data["fruit"].tolist(), labels.tolist(), seed), np.random.default_rng(seed)
        known = (thinned(rows, labels, float(data["known_share"]), draw) for rows in (split.train, split.val))
        splits.append(Split(*known, split.test))
    return splits


def thinned(rows: Rows, labels: NDArray[np.str_], share: float, draw: np.random.Generator) -> Rows:
    """A share of each class's rows, in their own order."""
    classes = (rows[labels[rows] == label] for label in np.unique(labels))
    kept = [draw.choice(own, math.ceil(share * len(own)), replace=False) for own in classes]
    return rows[np.isin(rows, np.concatenate(kept))]


def cut(data: Arrays, length_s: float) -> Arrays:
    return {stream: data[stream][:, : round(length_s * rate_hz)] for stream, rate_hz in RATES_HZ.items()}


def own_predictions(family: str, data: Arrays, length_s: float) -> NDArray[np.str_]:
    """(splits, test rows)."""
    from ml.recipe import ModelSpec, Schedule
    from ml.signals import Signal
    from ml.training import fit_split

    streams, labels = cut(data, length_s), data["label"].tolist()
    samples = [
        {stream: Signal(values[row], rate_hz=RATES_HZ[stream]) for stream, values in streams.items()}
        for row in range(len(labels))
    ]
    predictions = []
    for seed, split in zip(SEEDS, splits_of(data), strict=True):
        fit = fit_split(samples, labels, split, ModelSpec(family), Schedule(), seed=seed)
        predictions.append(np.array(fit.model.classes)[fit.outputs[split.test].argmax(axis=1)])
    return np.array(predictions)


def rocket_predictions(name: str, data: Arrays, length_s: float) -> NDArray[np.str_]:
    """aeon's default transform of each stream at its full rate, side by side, into aeon's default ridge."""
    from aeon.transformations.collection import convolution_based  # type: ignore[import-not-found]
    from sklearn.linear_model import RidgeClassifierCV
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    splits, labels = splits_of(data), data["label"]
    # A transform only draws its biases from a few rows. Rows that no split tests let one serve all ten.
    untested = np.setdiff1d(np.arange(len(labels)), np.concatenate([split.test for split in splits]))
    blocks = []
    for values in cut(data, length_s).values():
        series = np.ascontiguousarray(values.transpose(0, 2, 1), dtype=np.float32)
        transform = getattr(convolution_based, name)(random_state=0).fit(series[untested])
        blocks.append(transform.transform(series))
    features = np.hstack(blocks, dtype=np.float64)
    predictions = []
    for split in splits:
        known = np.concatenate([split.train, split.val])
        ridge = make_pipeline(StandardScaler(with_mean=False), RidgeClassifierCV(np.logspace(-3, 3, 10)))
        predictions.append(ridge.fit(features[known], labels[known]).predict(features[split.test]))
    return np.array(predictions)


if __name__ == "__main__":
    main()
