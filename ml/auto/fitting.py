"""Fits `auto` to one split. It learns from the training and validation rows together."""

from collections.abc import Sequence

import numpy as np

from ml.auto import features
from ml.auto.layout import Layout
from ml.auto.learning import learn
from ml.auto.model import AutoModel
from ml.auto.record import MIN_KNOWN_FRUIT
from ml.errors import Untrainable
from ml.fit import Fit, Labels, classes_of
from ml.series import Floats
from ml.signals import Sample
from ml.splits import Rows, Split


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
    numbers = _fruit_numbers(known, fruit)
    layout = Layout.fit(samples, _learnable(streams, [samples[row] for row in known], numbers), known)
    found, windows_s = features.extract_to_learn(samples, layout)
    columns = features.columns_of(
        {block: rows for block, rows in found.items() if not rows.keys().isdisjoint(known)}
    )
    table, held = features.tabulate(found, columns, len(samples)), layout.held(samples)
    instruments = [frozenset(names) for _, names in layout.readers if names]
    ensemble, held_out = learn(
        table[known], columns, [held[row] for row in known], instruments, targets, numbers, seed
    )
    if classes:
        score = f"accuracy was {np.mean(held_out.argmax(axis=1) == targets.argmax(axis=1)):.3f}"
    else:
        score = f"RMSE was {np.sqrt(np.square(held_out - targets).mean()):.3g}"
    description = (
        f"{'PLS, ridges' if layout.spectra else 'Ridges'} and extra trees on {table.shape[1]:,} features of "
        f"{', '.join(sorted(layout.names))}, learnt from the {len(known)} training and validation rows; "
        f"with each fruit left out, {score}."
    )
    if lacking := sum(own != ensemble.streams for own in held):
        description += f" Rows that lack a stream, {lacking} of {len(held)}, are read from their others."
    if rare := [name for name in streams if name not in layout.names]:
        description += f" Too few fruit have {', '.join(rare)} to learn from."
    return Fit(
        model=AutoModel(classes, layout, columns, ensemble),
        outputs=ensemble.predict(table, held),
        windows_s=windows_s,
        description=description,
    )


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


def _fruit_numbers(known: Rows, fruit: Sequence[str] | None) -> Rows:
    """Each known row's fruit, numbered in the order in which they first occur."""
    numbers: dict[str | int, int] = {}
    return np.array([numbers.setdefault(row if fruit is None else fruit[row], len(numbers)) for row in known])


def _learnable(streams: Sequence[str], rows: Sequence[Sample], fruit: Rows) -> list[str]:
    counts = {name: len(np.unique(fruit[[name in row for row in rows]])) for name in streams}
    if (most := max(counts.values())) < MIN_KNOWN_FRUIT:
        raise Untrainable(
            f"Too few fruit: auto needs at least {MIN_KNOWN_FRUIT} to learn from, and has {most}."
        )
    return [name for name, count in counts.items() if count >= MIN_KNOWN_FRUIT]
