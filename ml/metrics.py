"""Scores from class indices."""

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


def mean_sd(values: Sequence[float]) -> MeanSd:
    """The sample SD, which is 0 for a single value."""
    return MeanSd(statistics.fmean(values), statistics.stdev(values) if len(values) > 1 else 0.0)
