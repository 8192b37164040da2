"""Fits `auto` to one split. It learns from the training and validation rows together."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ml.auto.features import Features, extract
from ml.auto.layout import Layout
from ml.auto.learning import learn
from ml.auto.model import AutoModel
from ml.errors import Untrainable
from ml.fit import Fit, Labels, classes_of
from ml.series import Floats
from ml.signals import Sample, Signal
from ml.splits import Rows, Split

MIN_KNOWN_FRUIT = 4


def fit_auto(
    samples: Sequence[Sample],
    labels: Labels,
    split: Split,
    streams: Sequence[str],
    *,
    seed: int,
    fruit: Sequence[str] | None,
) -> Fit:
    known = np.union1d(split.train, split.val)
    classes = classes_of(labels)
    targets = _targets(labels, known, classes)
    groups = _groups(known, fruit)
    layout = Layout.fit(samples, streams, known)
    features = _shared_features(tuple(tuple(sample.items()) for sample in samples), layout)
    ensemble, held_out = learn(features.table[known], features.columns, targets, groups, seed)
    if classes:
        score = f"accuracy was {np.mean(held_out.argmax(axis=1) == targets.argmax(axis=1)):.3f}"
    else:
        score = f"RMSE was {np.sqrt(np.square(held_out - targets).mean()):.3g}"
    return Fit(
        model=AutoModel(classes, layout, ensemble),
        outputs=ensemble.predict(features.table),
        windows_s=features.windows_s.copy(),
        description=(
            f"Ridges and extra trees on {features.table.shape[1]:,} features of {', '.join(streams)}, learnt "
            f"from the {len(known)} training and validation rows; with each fruit left out, {score}."
        ),
    )


@lru_cache(maxsize=2)
def _shared_features(rows: tuple[tuple[tuple[str, Signal], ...], ...], layout: Layout) -> Features:
    """Signals compare by identity, so their arrays must not be edited between fits."""
    return extract([dict(row) for row in rows], layout)


def _targets(labels: Labels, known: Rows, classes: list[str] | None) -> Floats:
    seen = np.array(labels)[known, None]
    if classes is None:
        if not np.isfinite(seen).all():
            raise Untrainable(f"The label of row {known[~np.isfinite(seen[:, 0])][0] + 1} is not a number.")
        return seen.astype(np.float64)
    if len(classes) == 1:
        raise Untrainable(f"Every row is of the single class {classes[0]!r}. Training needs two or more.")
    targets = np.asarray(seen == np.array(classes), np.float64)
    if not targets.any(axis=0).all():
        raise Untrainable(f"Only test rows are of class {classes[targets.sum(axis=0).argmin()]!r}.")
    return targets


def _groups(known: Rows, fruit: Sequence[str] | None) -> list[Rows]:
    """Each fruit's places among the known rows."""
    places: dict[str | int, list[int]] = defaultdict(list)
    for place, row in enumerate(known.tolist()):
        places[row if fruit is None else fruit[row]].append(place)
    if len(places) < MIN_KNOWN_FRUIT:
        raise Untrainable(
            f"Too few fruit: auto needs at least {MIN_KNOWN_FRUIT} to learn from, and has {len(places)}."
        )
    return [np.array(rows) for rows in places.values()]
