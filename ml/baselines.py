"""What can be predicted without the signals, from recorded columns alone."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.linear_model import LogisticRegression, Ridge

from ml.fit import Labels, classes_of
from ml.splits import Rows, Split

Column = Sequence[str] | Sequence[float]
"""A value for each row. Text is a category, and NaN is a missing number."""

PENALTY = 0.01  # light, so that a group's own majority or mean is what it predicts
TREES = {"n_estimators": 40, "min_samples_leaf": 3, "random_state": 0}


def baseline_outputs(columns: Mapping[str, Column], labels: Labels, split: Split) -> NDArray[Any]:
    """For each test row, an index into `classes_of(labels)` or a number.

    A linear model or trees, whichever does better on the validation rows: a weak baseline would flatter
    the model that it is set beside. With no columns it is the majority class or the mean.
    """
    numeric = classes_of(labels) is None
    target = np.asarray(labels, dtype=np.float64) if numeric else np.unique(labels, return_inverse=True)[1]
    features = np.column_stack(
        [np.zeros(len(labels)), *(_encode(column, split.train) for column in columns.values())]
    )
    if not np.ptp(features[split.train], axis=0).any():
        candidates = [DummyRegressor() if numeric else DummyClassifier()]
    else:
        candidates = [Ridge(PENALTY) if numeric else LogisticRegression(C=1 / PENALTY, max_iter=2000)]
        # For one column of categories the linear model is already exact.
        if [isinstance(column[0], str) for column in columns.values()] != [True]:
            candidates.append(ExtraTreesRegressor(**TREES) if numeric else ExtraTreesClassifier(**TREES))

    def validation_error(model: Any) -> float:
        misses = model.predict(features[split.val]) - target[split.val]
        return float(np.mean(misses**2 if numeric else misses != 0))

    fitted = [model.fit(features[split.train], target[split.train]) for model in candidates]
    return np.asarray(min(fitted, key=validation_error).predict(features[split.test]))


def _encode(column: Column, train: Rows) -> NDArray[np.float64]:
    """Indicators of the categories seen in training, or a standard score and whether it is missing."""
    if isinstance(column[0], str):
        names = np.asarray(column)
        indicators = (names[:, None] == np.unique(names[train])).astype(np.float64)
        # A category that training never saw lies among the others, in their proportions.
        indicators[~indicators.any(axis=1)] = indicators[train].mean(axis=0)
        return np.asarray(indicators)
    values = np.asarray(column, dtype=np.float64)
    known = np.isfinite(values)
    taught = values[train][known[train]]
    scores = np.zeros(len(values))
    if len(taught) and np.ptp(taught):
        scores[known] = (values[known] - taught.mean()) / taught.std()
    return np.column_stack([scores, ~known])
