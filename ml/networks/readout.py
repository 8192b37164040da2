"""Between labels and a network's last layer: targets on the way in, and answers on the way out."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from ml.errors import Untrainable
from ml.fit import Labels, classes_of
from ml.splits import Rows

TEMPERATURES = (0.2, 100.0)


@dataclass(frozen=True)
class Readout:
    """Classes have a `temperature`. A number has the training rows' `mean` and `sd`."""

    classes: list[str] | None
    temperature: float = 1.0
    mean: float = 0.0
    sd: float = 1.0

    @classmethod
    def fit(cls, labels: Labels, train: Rows) -> Self:
        if classes := classes_of(labels):
            if len(classes) == 1:
                raise Untrainable(f"A network can't learn from the single class {classes[0]!r}.")
            return cls(classes)
        numbers = np.asarray(labels, dtype=np.float64)
        if not np.isfinite(numbers).all():
            raise Untrainable(f"The label of row {np.isfinite(numbers).argmin() + 1} is NaN or infinite.")
        if np.ptp(numbers[train]) == 0:
            raise Untrainable(f"Every training row has the label {numbers[train[0]]:g}: nothing to learn.")
        return cls(None, mean=float(numbers[train].mean()), sd=float(numbers[train].std()))

    @property
    def n_outputs(self) -> int:
        return len(self.classes) if self.classes else 1

    def targets(self, labels: Labels) -> NDArray[np.float32]:
        """(rows, n_outputs): one-hot classes, or standardised numbers."""
        column = np.asarray(labels)[:, None]
        return np.asarray(
            column == self.classes if self.classes else (column - self.mean) / self.sd, np.float32
        )

    def calibrated(self, logits: NDArray[np.float32], targets: NDArray[np.float32]) -> Self:
        """With the temperature that gives these held-out rows the lowest cross-entropy."""
        if not self.classes:
            return self
        # Without errors the best temperature would be zero. So each label is doubted as Laplace's rule
        # of succession says: n right answers vouch for the next at (n + 1) / (n + 2).
        doubt = 1 / (len(targets) + 2)
        doubted = np.where(targets, 1 - doubt, doubt / (self.n_outputs - 1))

        def cross_entropy(log_temperature: float) -> float:
            return -float(np.sum(doubted * log_softmax(logits / np.exp(log_temperature), axis=1)))

        best = minimize_scalar(cross_entropy, bounds=np.log(TEMPERATURES), method="bounded")
        return replace(self, temperature=float(np.exp(best.x)))

    def outputs(self, logits: NDArray[np.float32]) -> NDArray[np.float32]:
        if self.classes:
            return np.asarray(softmax(logits / self.temperature, axis=1), np.float32)
        return np.asarray(logits * self.sd + self.mean, np.float32)
