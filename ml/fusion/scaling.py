"""Puts a branch's values on the scale that a network learns well from, by the training rows alone."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.extmath import randomized_svd

from ml.preprocessing import CLIP_SD

# Every branch has the total variance of this many standard features, so that none drowns another.
BRANCH_WIDTH = 64
Floats32 = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Scaling:
    mean: Floats32
    sd: Floats32
    weight: Floats32
    """One factor for all, or a (features, components) projection."""

    @classmethod
    def of_steps(cls, train: NDArray[Any], *, centre_each_step: bool) -> Self:
        """For (rows, steps, channels). A channel's steps share one SD, so that its quiet ones stay quiet."""
        mean = train.mean(axis=0 if centre_each_step else (0, 1))
        sd = np.sqrt(np.mean((train - mean) ** 2, axis=(0, 1)))
        return cls(mean.astype(np.float32), _divisor(sd, train.mean(axis=(0, 1))), np.ones((), np.float32))

    @classmethod
    def of_features(cls, train: Floats32, *, share_unit: bool, reduce: bool) -> Self:
        """`reduce` keeps only the leading principal components of many features."""
        mean, sd = train.mean(axis=0), train.std(axis=0)
        if share_unit:
            # Scaled by its own SD, a feature that is nearly always zero would be all noise.
            sd = np.sqrt((sd**2 + np.mean(sd**2)) / 2)
        whole = cls(mean, _divisor(sd, mean), np.array(np.sqrt(BRANCH_WIDTH / len(mean)), np.float32))
        if not reduce or len(mean) <= BRANCH_WIDTH:
            return whole
        _, _, axes = randomized_svd(whole.apply(train), min(BRANCH_WIDTH, len(train)), random_state=0)
        return cls(whole.mean, whole.sd, np.ascontiguousarray(axes.T * whole.weight, np.float32))

    def apply(self, values: NDArray[Any]) -> Floats32:
        scores = np.clip((values - self.mean) / self.sd, -CLIP_SD, CLIP_SD).astype(np.float32, copy=False)
        return np.asarray(scores @ self.weight if self.weight.ndim else scores * self.weight)


def _divisor(sd: NDArray[Any], mean: NDArray[Any]) -> Floats32:
    """What varies only by rounding is left as small as it is."""
    return np.where(sd > 1e-5 * np.abs(mean), sd, 1).astype(np.float32)
