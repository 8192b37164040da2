"""The rival of our trainer: the same networks in stock Keras layers, trained by `compile` and `fit`.

python -m benchmarks.plain_keras BUNDLE '[{"model": "transformer", "seed": 0, "epochs": 40}]'
"""

import argparse
import json
import os
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import TypedDict

import numpy as np

from ml.bundle import open_bundle
from ml.preprocessing import Preprocessor
from ml.recipe import ModelSpec
from ml.signals import Sample
from ml.splits import Split, random_split


class Job(TypedDict):
    model: str
    seed: int
    epochs: int


class Result(Job):
    seconds: float
    accuracy: float


class Report(TypedDict):
    seconds: float
    """Of all the fits. Importing TensorFlow and reading the bundle are left out, in the rival's favour."""
    fits: list[Result]


def train_plainly(bundle: Path, jobs: list[Job]) -> Report:
    """In a fresh process, so that TensorFlow has its default threads whatever the caller has set."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(_train_all, bundle, jobs).result()


def _train_all(path: Path, jobs: list[Job]) -> Report:
    # The rival gives up no speed for the sake of repeatable numbers.
    os.environ["TF_DETERMINISTIC_OPS"] = "0"
    # Imported before the clock starts. It turns oneDNN off, which was no slower for these networks.
    import ml.networks.trainer  # noqa: F401

    with path.open("rb") as file, open_bundle(file) as bundle:
        samples, fruit, labels = (
            list(bundle.samples()),
            bundle.table.fruit,
            list(map(str, bundle.table.label)),
        )
    fits: list[Result] = []
    for job in jobs:
        started = time.perf_counter()
        accuracy = _train(job, samples, labels, random_split(fruit, labels, job["seed"]))
        fits.append({**job, "seconds": time.perf_counter() - started, "accuracy": accuracy})
    return {"seconds": sum(fit["seconds"] for fit in fits), "fits": fits}


def _train(job: Job, samples: list[Sample], labels: list[str], split: Split) -> float:
    import keras

    from ml.networks.architectures import BATCH_ROWS, LEARNING_RATE, Architecture

    spec = ModelSpec.parse(job["model"])
    preprocessor = Preprocessor.fit(samples, spec.streams(dict.fromkeys(samples[0], "series")), split.train)
    inputs = preprocessor.apply(samples).inputs
    train, val, test = ([stream[rows] for stream in inputs] for rows in (split.train, split.val, split.test))
    classes, targets = np.unique(labels, return_inverse=True)

    keras.utils.set_random_seed(job["seed"])
    network = Architecture(spec.family, preprocessor.widths, len(classes)).build(keras.layers)
    model = keras.Model(network.inputs, network.output["logits"])
    model.compile(
        keras.optimizers.Adam(LEARNING_RATE), keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    )
    model.fit(
        train,
        targets[split.train],
        batch_size=BATCH_ROWS,
        epochs=job["epochs"],
        validation_data=(val, targets[split.val]),
        validation_batch_size=len(split.val),
        callbacks=[keras.callbacks.EarlyStopping(patience=job["epochs"], restore_best_weights=True)],
        verbose=0,
    )
    return float(np.mean(np.argmax(model(test), axis=1) == targets[split.test]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("bundle", type=Path)
    parser.add_argument("jobs", type=json.loads, help="a JSON list of {model, seed, epochs}")
    arguments = parser.parse_args()
    print(json.dumps(train_plainly(arguments.bundle, arguments.jobs), indent=2))


if __name__ == "__main__":
    main()
