"""Fit one model on one split."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.metadata import version

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax

from ml.attribution import heatmaps
from ml.errors import Untrainable
from ml.metrics import accuracy
from ml.model import Model
from ml.networks.architectures import Architecture
from ml.networks.classifier import NetworkClassifier
from ml.networks.network import Arrays, use_threads
from ml.networks.trainer import Trainer, shared_trainer
from ml.preprocessing import Preprocessor
from ml.recipe import ModelSpec, Schedule
from ml.signals import Sample
from ml.splits import Split

__all__ = ["Epoch", "Fit", "fit_split", "library_versions", "use_threads"]


@dataclass(frozen=True)
class Epoch:
    number: int
    """From 1."""
    train_loss: float
    val_loss: float
    val_accuracy: float


@dataclass(frozen=True, eq=False)
class Fit:
    """The arrays have a row for every sample, whichever part of the split it is in."""

    classes: list[str]
    probabilities: NDArray[np.float32]
    history: list[Epoch]
    best_epoch: int
    """The `number` of the epoch whose weights were kept."""
    attribution: dict[str, NDArray[np.float32]] | None
    """(rows, 50) for each stream and for `fused`; None for a model without attention."""
    windows_s: NDArray[np.float64]
    """(rows, 2): the span that the 50 steps divide evenly, on each row's own clock."""
    model: Model


def fit_split(
    samples: Sequence[Sample],
    labels: Sequence[str],
    split: Split,
    spec: ModelSpec,
    schedule: Schedule,
    *,
    seed: int,
    on_epoch: Callable[[Epoch], None] | None = None,
) -> Fit:
    """An exception from `on_epoch` aborts the fit. A process runs one fit at a time."""
    if len(labels) != len(samples):
        raise Untrainable(f"There are {len(samples)} rows but {len(labels)} labels.")
    if len(split.train) == 0 or len(split.val) == 0:
        raise Untrainable("The split needs both training and validation rows.")
    classes = sorted(set(map(str, labels)))
    index_of = {name: index for index, name in enumerate(classes)}
    targets = np.array([index_of[str(label)] for label in labels], dtype=np.int32)
    streams = spec.streams(sorted({name for sample in samples for name in sample}))
    preprocessor = Preprocessor.fit(samples, streams, split.train)
    prepared = preprocessor.apply(samples)

    trainer = shared_trainer(Architecture(spec.family, preprocessor.widths, len(classes)))
    history, best = _train(trainer, prepared.inputs, targets, split, schedule, seed, on_epoch)
    outputs = trainer.network.run(prepared.inputs)
    scores = outputs.step_scores
    return Fit(
        classes=classes,
        probabilities=outputs.probabilities,
        history=history,
        best_epoch=best.number,
        attribution=heatmaps(dict(zip(streams, scores, strict=True))) if scores else None,
        windows_s=prepared.windows_s,
        model=NetworkClassifier(spec.family, classes, preprocessor, trainer.network.model.get_weights()),
    )


def library_versions() -> dict[str, str]:
    """Of the libraries that decide a fit's numbers."""
    return {name: version(name) for name in ("fruitlab", "keras", "numpy", "scipy", "tensorflow")}


def _train(
    trainer: Trainer,
    inputs: Arrays,
    targets: NDArray[np.int32],
    split: Split,
    schedule: Schedule,
    seed: int,
    on_epoch: Callable[[Epoch], None] | None,
) -> tuple[list[Epoch], Epoch]:
    """Every epoch and the best one, whose weights the trainer's network is left with."""
    train_inputs, val_inputs = ([stream[rows] for stream in inputs] for rows in (split.train, split.val))
    val_targets = targets[split.val]
    rng = np.random.default_rng(seed)
    trainer.reset(rng)
    history: list[Epoch] = []
    for number in range(1, schedule.max_epochs + 1):
        train_loss = trainer.train_epoch(train_inputs, targets[split.train], rng)
        logits = trainer.network.run(val_inputs).logits
        if not (np.isfinite(train_loss) and np.isfinite(logits).all()):
            raise Untrainable(f"Training diverged in epoch {number}: the loss is no longer a finite number.")
        val_loss = -float(log_softmax(logits, axis=1)[np.arange(len(logits)), val_targets].mean())
        history.append(Epoch(number, train_loss, val_loss, accuracy(val_targets, logits.argmax(axis=1))))
        if on_epoch:
            on_epoch(history[-1])
        best = min(history, key=lambda epoch: epoch.val_loss)
        if best.number == number:
            best_weights = trainer.network.model.get_weights()
        elif number - best.number >= schedule.patience:
            break
    trainer.network.model.set_weights(best_weights)
    return history, best
