"""Fits a network to one split, stopping early on the validation loss."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax

from ml.attribution import heatmaps
from ml.errors import Untrainable
from ml.fit import Epoch, Fit, Labels, OnEpoch
from ml.networks.architectures import Architecture
from ml.networks.classifier import NetworkClassifier
from ml.networks.network import Arrays
from ml.networks.trainer import Trainer, shared_trainer
from ml.preprocessing import Preprocessor
from ml.recipe import Schedule
from ml.signals import Sample
from ml.splits import Split


def fit_network(
    samples: Sequence[Sample],
    labels: Labels,
    split: Split,
    family: str,
    streams: Sequence[str],
    schedule: Schedule,
    *,
    seed: int,
    on_epoch: OnEpoch,
) -> Fit:
    classes = sorted(set(map(str, labels)))
    index_of = {name: index for index, name in enumerate(classes)}
    targets = np.array([index_of[str(label)] for label in labels], dtype=np.int32)
    preprocessor = Preprocessor.fit(samples, streams, split.train)
    prepared = preprocessor.apply(samples)

    trainer = shared_trainer(Architecture(family, preprocessor.widths, len(classes)))
    history, best = _train(trainer, prepared.inputs, targets, split, schedule, seed, on_epoch)
    outputs = trainer.network.run(prepared.inputs)
    scores = outputs.step_scores
    return Fit(
        outputs=outputs.probabilities,
        history=history,
        best_epoch=best.number,
        attribution=heatmaps(dict(zip(streams, scores, strict=True))) if scores else None,
        windows_s=prepared.windows_s,
        model=NetworkClassifier(family, classes, preprocessor, trainer.network.model.get_weights()),
    )


def _train(
    trainer: Trainer,
    inputs: Arrays,
    targets: NDArray[np.int32],
    split: Split,
    schedule: Schedule,
    seed: int,
    on_epoch: OnEpoch,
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
        history.append(Epoch(number, train_loss, val_loss))
        if on_epoch:
            on_epoch(history[-1])
        best = min(history, key=lambda epoch: epoch.val_loss)
        if best.number == number:
            best_weights = trainer.network.model.get_weights()
        elif number - best.number >= schedule.patience:
            break
    trainer.network.model.set_weights(best_weights)
    return history, best
