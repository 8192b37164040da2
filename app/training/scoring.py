"""The scores that are kept with a fit.

`parts` holds the scores of the train, validation and test rows, and `groups` those of each group's test
rows. Each has `rows`, and either `accuracy` and `confusion`, or `rmse`, `r2` and `rpd`.
"""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.core.database import JsonObject
from app.training.splitting import Labelled
from ml import metrics
from ml.errors import Untrainable
from ml.fit import Labels, classes_of
from ml.splits import PARTS, Split


def decide(outputs: NDArray[Any], classes: Sequence[str] | None) -> NDArray[Any]:
    """A model's outputs as class indices, or as numbers."""
    # The largest of NaNs is the first, so they would pass for a sure choice of the first class.
    if not np.isfinite(outputs).all():
        raise Untrainable(
            "The model gave no finite answer: it diverged, or the signals are far out of range."
        )
    return np.asarray(outputs.argmax(axis=1) if classes else outputs[:, 0])


def score(labels: Labels, predicted: NDArray[Any], classes: Sequence[str] | None) -> JsonObject:
    if not classes:
        return {"rows": len(labels), **asdict(metrics.regression_scores(labels, predicted))}
    index_of: dict[object, int] = {name: index for index, name in enumerate(classes)}
    truth = [index_of[label] for label in labels]
    confusion = metrics.confusion_matrix(truth, predicted, len(classes)).tolist()
    return {"rows": len(labels), "accuracy": metrics.accuracy(truth, predicted), "confusion": confusion}


def score_rows(data: Labelled, rows: NDArray[np.intp], predicted: NDArray[Any]) -> JsonObject:
    """`predicted` has a value for each of `rows`."""
    return score(np.array(data.labels)[rows].tolist(), predicted, classes_of(data.labels))


def score_fit(data: Labelled, split: Split, outputs: NDArray[Any]) -> JsonObject:
    classes = classes_of(data.labels)
    predicted = decide(outputs, classes)
    groups = np.array([row.group or "" for row in data.rows])[split.test]
    subsets = {
        "parts": {part: getattr(split, part) for part in PARTS},
        "groups": {str(group): split.test[groups == group] for group in np.unique(groups) if group},
    }
    scores = {
        kind: {name: score_rows(data, rows, predicted[rows]) for name, rows in named.items()}
        for kind, named in subsets.items()
    }
    return {"classes": classes, "test_share": len(split.test) / len(data.rows), **scores}


def headline(scores: JsonObject) -> float:
    return float(scores["accuracy"] if "accuracy" in scores else scores["rmse"])
