"""The scores that are kept with a fit.

`parts` holds the scores of the train, validation and test rows. `groups` and `positions` hold those of each
one's test rows, and `pooled` those of the test fruit, if any fruit has several rows. Each has the counts
`rows` and `fruit`, and either `accuracy` and `confusion`, or `rmse`, `r2` and `rpd`. `row_parts` has a digit
for each row, its index into `PARTS`. Older fits have only `parts` and `groups`, with no count of fruit.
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
from ml.splits import PARTS, Rows, Split

Classes = Sequence[str] | None
# A bundle's column of that name may be a measurement, with a value for every row.
_MOST_POSITIONS = 24
# One view that is sure and wrong can then be outvoted.
_LEAST_PROBABILITY = 1e-4


def decide(outputs: NDArray[Any], classes: Classes) -> NDArray[Any]:
    """A model's outputs as class indices, or as numbers."""
    # The largest of NaNs is the first, so they would pass for a sure choice of the first class.
    if not np.isfinite(outputs).all():
        raise Untrainable(
            "The model gave no finite answer: it diverged, or the signals are far out of range."
        )
    return np.asarray(outputs.argmax(axis=1) if classes else outputs[:, 0])


def pools_of(data: Labelled) -> Rows:
    """A number for each row, which a fruit's rows share.

    If a class is of a row and not of its fruit, none do: pooling the rows of one class would use the labels.
    """
    codes, pools = np.unique(data.fruit, return_inverse=True)
    is_by_row = data.dataset.classes and len(set(zip(data.fruit, data.labels, strict=True))) > len(codes)
    return np.arange(len(pools)) if is_by_row else pools


def decide_pooled(outputs: NDArray[Any], pools: Rows, classes: Classes) -> NDArray[Any]:
    """For each pool, the class with the highest mean log-probability, or the mean estimate."""
    values = np.log(np.maximum(outputs, _LEAST_PROBABILITY)) if classes else outputs
    return decide(np.column_stack([_means(column, pools) for column in values.T]), classes)


def score(labels: Labels, predicted: NDArray[Any], classes: Classes) -> JsonObject:
    if not classes:
        return {"rows": len(labels), **asdict(metrics.regression_scores(labels, predicted))}
    index_of: dict[object, int] = {name: index for index, name in enumerate(classes)}
    truth = [index_of[label] for label in labels]
    confusion = metrics.confusion_matrix(truth, predicted, len(classes)).tolist()
    return {"rows": len(labels), "accuracy": metrics.accuracy(truth, predicted), "confusion": confusion}


def score_rows(data: Labelled, rows: Rows, predicted: NDArray[Any], classes: Classes) -> JsonObject:
    """`predicted` has a value for each of `rows`."""
    labels: list[Any] = [data.labels[row] for row in rows.tolist()]
    return score(labels, predicted, classes) | {"fruit": len({data.fruit[row] for row in rows.tolist()})}


def score_test(data: Labelled, test: Rows, outputs: NDArray[Any], classes: Classes) -> JsonObject:
    """`outputs` has a row for each row of the dataset."""
    predicted = decide(outputs, classes)

    def by(column: str) -> JsonObject:
        values = np.array([getattr(row, column) or "" for row in data.rows])[test]
        subsets = {str(value): test[values == value] for value in np.unique(values) if value}
        return {name: score_rows(data, rows, predicted[rows], classes) for name, rows in subsets.items()}

    has_positions = 1 < len({row.position for row in data.rows}) <= _MOST_POSITIONS
    return {
        "classes": classes,
        "parts": {"test": score_rows(data, test, predicted[test], classes)},
        "groups": by("group"),
        "positions": by("position") if has_positions else {},
        "pooled": _score_pooled(data, test, outputs, classes),
    }


def score_fit(data: Labelled, split: Split, outputs: NDArray[Any]) -> JsonObject:
    classes = classes_of(data.labels)
    scores, predicted = score_test(data, split.test, outputs, classes), decide(outputs, classes)
    for part, rows in (("train", split.train), ("val", split.val)):
        scores["parts"][part] = score_rows(data, rows, predicted[rows], classes)
    return scores | {
        "test_share": scores["parts"]["test"]["fruit"] / len(set(data.fruit)),
        "row_parts": "".join(map(str, parts_of(split, len(outputs)).tolist())),
    }


def parts_of(split: Split, rows: int) -> NDArray[np.int8]:
    """Each row's index into `PARTS`."""
    parts = np.zeros(rows, np.int8)
    for index, part in enumerate(PARTS):
        parts[getattr(split, part)] = index
    return parts


def headline(scores: JsonObject) -> float:
    return float(scores["accuracy"] if "accuracy" in scores else scores["rmse"])


def _score_pooled(data: Labelled, test: Rows, outputs: NDArray[Any], classes: Classes) -> JsonObject | None:
    pools = pools_of(data)
    if pools.max() + 1 == len(pools):
        return None
    tested, firsts = np.unique(pools[test], return_index=True)
    labels = np.array(data.labels)
    truth = labels[test[firsts]] if classes else _means(labels, pools)[tested]
    scores = score(truth.tolist(), decide_pooled(outputs, pools, classes)[tested], classes)
    return scores | {"fruit": len({data.fruit[row] for row in test.tolist()})}


def _means(values: NDArray[Any], pools: Rows) -> NDArray[np.float64]:
    return np.bincount(pools, values) / np.bincount(pools)
