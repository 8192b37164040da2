"""What training gives, whatever the model's family."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ml.signals import Sample

Labels = Sequence[str] | Sequence[float]
"""Text is a class, and a float is a number to estimate."""


class Model(Protocol):
    @property
    def classes(self) -> list[str] | None:
        """Sorted; None for a model of a number."""

    def predict(self, samples: Sequence[Sample]) -> NDArray[np.float32]:
        """From raw signals: (rows, classes) calibrated probabilities, or (rows, 1) numbers."""

    def save(self) -> bytes: ...


@dataclass(frozen=True)
class Epoch:
    number: int
    """From 1."""
    train_loss: float
    val_loss: float


OnEpoch = Callable[[Epoch], None] | None
OnWork = Callable[[str], None] | None
"""Told, often and in a few words, what a fit is doing before the epochs of its history."""


@dataclass(frozen=True, eq=False)
class Fit:
    """The arrays have a row for every sample, whichever part of the split it is in."""

    model: Model
    outputs: NDArray[np.float32]
    """As from `model.predict`."""
    windows_s: NDArray[np.float64]
    """(rows, 2): the span of the time series that the model reads, on each row's own clock. Zeros if none."""
    history: list[Epoch] = field(default_factory=list)
    best_epoch: int | None = None
    """The `number` of the epoch whose weights were kept."""
    attribution: dict[str, NDArray[np.float32]] | None = None
    """(rows, 50) over the window, for each stream and for `fused`; None for a model without attention."""
    description: str = ""
    """What the fit chose, in a sentence."""


def classes_of(labels: Labels) -> list[str] | None:
    return sorted(set(map(str, labels))) if isinstance(labels[0], str) else None
