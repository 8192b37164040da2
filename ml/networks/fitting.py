"""Fits a network to one split, stopping early on the validation loss."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ml.attribution import FUSED, heatmaps
from ml.errors import Untrainable
from ml.fit import Epoch, Fit, Labels, OnEpoch
from ml.networks.architectures import Architecture
from ml.networks.fast_layers import Tensor
from ml.networks.network import Arrays, constants
from ml.networks.readout import Readout
from ml.networks.trained import TrainedNetwork
from ml.networks.trainer import Trainer, row_losses, shared_trainer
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
    if FUSED in streams:
        raise Untrainable(f"A network can't read a stream named {FUSED!r}, as its heatmap is. Rename it.")
    readout = Readout.fit(labels, split.train)
    targets = readout.targets(labels)
    preprocessor = Preprocessor.fit(samples, streams, split.train)
    prepared = preprocessor.apply(samples)

    trainer = shared_trainer(Architecture(family, preprocessor.widths, readout.n_outputs))
    history, best, weights = train(trainer, prepared.inputs, targets, split, schedule, seed, on_epoch)
    logits = trainer.network.logits(weights, prepared.inputs)
    readout = readout.calibrated(logits[split.val], targets[split.val])
    scores = trainer.network.step_scores(weights, prepared.inputs)
    return Fit(
        outputs=readout.outputs(logits),
        history=history,
        best_epoch=best.number,
        attribution=heatmaps(dict(zip(streams, scores, strict=True))) if scores else None,
        windows_s=prepared.windows_s,
        model=TrainedNetwork(family, preprocessor, weights.numpy(), readout),
    )


def train(
    trainer: Trainer,
    inputs: Arrays,
    targets: NDArray[np.float32],
    split: Split,
    schedule: Schedule,
    seed: int,
    on_epoch: OnEpoch,
) -> tuple[list[Epoch], Epoch, Tensor]:
    """Every epoch, the best one, and its weights."""
    train_inputs = constants([stream[split.train] for stream in inputs])
    val_inputs = [stream[split.val] for stream in inputs]
    rng = np.random.default_rng(seed)
    trainer.reset(rng)
    history: list[Epoch] = []
    for number in range(1, schedule.max_epochs + 1):
        train_loss = trainer.train_epoch(train_inputs, targets[split.train], rng)
        weights = trainer.weights
        val_losses = row_losses(targets[split.val], trainer.network.logits(weights, val_inputs))
        val_loss = float(np.mean(val_losses))
        # The weights too, since a compiled ReLU may turn NaN into zero.
        if not (np.isfinite(train_loss + val_loss) and np.isfinite(weights).all()):
            raise Untrainable(f"Training diverged in epoch {number}: the loss is no longer a finite number.")
        history.append(Epoch(number, train_loss, val_loss))
        if on_epoch:
            on_epoch(history[-1])
        best = min(history, key=lambda epoch: epoch.val_loss)
        if best.number == number:
            best_weights = weights
        elif number - best.number >= schedule.patience:
            break
    return history, best, best_weights
