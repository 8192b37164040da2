"""Scores of predicted class indices and of estimated numbers."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray


@dataclass(frozen=True)
class ClassScore:
    precision: float
    recall: float
    f1: float
    support: int


@dataclass(frozen=True)
class RegressionScores:
    rmse: float
    r2: float | None
    """None where the truth does not vary."""
    rpd: float | None
    """The truth's sample SD over the RMSE. None where either is 0."""


@dataclass(frozen=True)
class MeanSd:
    mean: float
    sd: float


def accuracy(truth: ArrayLike, predicted: ArrayLike) -> float:
    return float(np.mean(np.equal(truth, predicted)))


def confusion_matrix(truth: ArrayLike, predicted: ArrayLike, n_classes: int) -> NDArray[np.int64]:
    """Counts, with a row per true class and a column per predicted class."""
    counts = np.zeros((n_classes, n_classes), dtype=np.int64)
    np.add.at(counts, (np.asarray(truth, dtype=np.intp), np.asarray(predicted, dtype=np.intp)), 1)
    return counts


def class_scores(confusion: ArrayLike) -> list[ClassScore]:
    """One score per class. A ratio with nothing to count, as for a class never predicted, is 0."""
    counts = np.asarray(confusion)
    return [
        ClassScore(
            precision=hits / max(predicted, 1),
            recall=hits / max(support, 1),
            f1=2 * hits / max(predicted + support, 1),
            support=support,
        )
        for hits, predicted, support in zip(
            counts.diagonal().tolist(), counts.sum(axis=0).tolist(), counts.sum(axis=1).tolist(), strict=True
        )
    ]


def regression_scores(truth: ArrayLike, predicted: ArrayLike) -> RegressionScores:
    """Either may be a column, as a model's outputs are."""
    actual, estimated = (np.asarray(values, dtype=np.float64).ravel() for values in (truth, predicted))
    rmse = float(np.sqrt(np.mean((actual - estimated.reshape(actual.shape)) ** 2)))
    if np.ptp(actual) == 0:
        return RegressionScores(rmse, None, None)
    rpd = float(actual.std(ddof=1)) / rmse if rmse else None
    return RegressionScores(rmse, 1 - rmse**2 / float(actual.var()), rpd)


def mean_sd(values: Sequence[float]) -> MeanSd:
    """The sample SD, which is 0 for a single value."""
    return MeanSd(statistics.fmean(values), statistics.stdev(values) if len(values) > 1 else 0.0)
