"""Whether the label can be told from something that should say nothing about it.

Each row is predicted by its nearest rows in the other folds. They don't depend on the labels, so they
are found once and every permutation costs one sparse product.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.spatial.distance import cdist

from ml.baselines import Column
from ml.errors import Untrainable
from ml.explaining.contact import contacts_s, series_streams
from ml.fit import Labels, classes_of
from ml.series import Floats
from ml.signals import Sample
from ml.splits import Rows

BEFORE_CONTACT = "signal before contact"
ALPHA = 0.01  # for all of a study's checks together
FOLDS = 5
FEW_NEIGHBOURS = 3  # sees short runs of one label, as from trays, which a wide neighbourhood blurs
PERMUTATIONS_PER_CHECK = 300  # the smallest corrected p is then a third of ALPHA
BATCH = 100
MAX_ROWS = 2000  # distances grow with the square


@dataclass(frozen=True)
class Confound:
    name: str
    score: float
    """Cross-validated: the mean recall of the classes, or R² for a number."""
    chance: float
    """The mean score with the labels shuffled among the fruit."""
    p_value: float
    """Already multiplied by the number of checks."""
    tripped: bool


@dataclass(frozen=True, eq=False)
class _Neighbours:
    pools: sparse.csr_array
    """(pools, rows): 1 for a neighbour. The rows of a fold that have the same value share a pool."""
    fold_of_pool: Rows
    fold_of_row: Rows
    pool_of_row: Rows


def check(
    columns: Mapping[str, Column], samples: Sequence[Sample], labels: Labels, fruit: Sequence[str], seed: int
) -> list[Confound]:
    """One result per column that is known for any row, then `BEFORE_CONTACT` if the rows start unloaded."""
    for name, column in {"fruit": fruit, **columns}.items():
        if len(column) != len(labels):
            raise Untrainable(f"There are {len(labels)} labels but {len(column)} values of {name!r}.")
    rng = np.random.default_rng(seed)
    codes, fruit_of = np.unique(fruit, return_inverse=True)
    fruit_of = rng.permutation(len(codes))[fruit_of]
    rows = np.argsort(fruit_of, kind="stable")[:MAX_ROWS]
    fruit_of, target = fruit_of[rows], np.asarray(labels)[rows]
    if len(np.unique(target)) < 2 or fruit_of[-1] == 0:
        raise Untrainable("The confound check needs two or more fruit, and a label that varies.")

    fold, many = fruit_of % FOLDS, round(math.sqrt(len(rows)))
    checks: dict[str, list[_Neighbours]] = {}
    for name, column in columns.items():
        values = np.asarray(column)[rows, None]
        if isinstance(column[0], str):
            categories = np.unique(values, return_inverse=True)[1].reshape(-1, 1).astype(np.float64)
            checks[name] = [_neighbours(categories, fold, 1, reach=0)]
        elif np.isfinite(values).any():
            checks[name] = [_neighbours(values, fold, count) for count in (FEW_NEIGHBOURS, many)]
    if samples and (views := _before_contact([samples[row] for row in rows.tolist()])):
        checks[BEFORE_CONTACT] = [_neighbours(view, fold, many) for view in views]

    numeric = classes_of(labels) is None
    score = _r2 if numeric else _mean_recall
    target = target.astype(np.float64) if numeric else np.unique(target, return_inverse=True)[1]
    shuffles = [_shuffle(fruit_of, rng) for _ in range(PERMUTATIONS_PER_CHECK * len(checks))]
    targets = target[np.column_stack([np.arange(len(rows)), *shuffles])]
    batches = np.array_split(targets, math.ceil(targets.shape[1] / BATCH), axis=1)
    results = []
    for name, candidates in checks.items():
        # The shuffles get the best of the candidates too, so choosing it costs no false alarms.
        scores = np.concatenate([np.max([score(near, batch) for near in candidates], 0) for batch in batches])
        matched = float(np.mean(scores >= scores[0] - 1e-9))
        # An R² of 0 or less is no better than the mean, however the shuffles fare.
        p_value = min(1.0, len(checks) * matched) if scores[0] > 0 else 1.0
        results.append(Confound(name, float(scores[0]), float(scores[1:].mean()), p_value, p_value <= ALPHA))
    return results


def _before_contact(samples: Sequence[Sample]) -> list[Floats]:
    """Each stream's level, noise and pattern over its channels while nothing touches it, as (rows, n)."""
    contacts, streams = contacts_s(samples), series_streams(samples)
    if contacts is None or not streams:
        return []
    starts = np.array([max(sample[stream].times()[0] for stream in streams) for sample in samples])
    leads = contacts - starts
    # The same span in every row, or it would show the fruit's size. Half, since the load rises for a
    # while before it counts as contact, at a rate that shows stiffness.
    span_s = np.nanquantile(leads, 0.05) / 2
    views = []
    for stream in streams:
        levels = np.full((len(samples), samples[0][stream].values.shape[1]), np.nan)
        noise = np.full((len(samples), 1), np.nan)
        for row in np.flatnonzero(leads > max(span_s, 0)).tolist():
            signal = samples[row][stream]
            quiet = signal.values[signal.times() <= starts[row] + max(span_s, 0)].astype(np.float64)
            levels[row], noise[row] = quiet.mean(axis=0), quiet.std(axis=0).mean()
        views += [levels.mean(axis=1, keepdims=True), noise, *([levels] if levels.shape[1] > 1 else [])]
    return views


def _neighbours(points: Floats, fold: Rows, count: int, reach: float = math.inf) -> _Neighbours:
    """The `count` nearest in the other folds, and all that tie with them. Missing is a value of its own."""
    missing = ~np.isfinite(points.sum(axis=1))
    points = np.where(missing[:, None], 0.0, points)
    _, firsts, pool_of_row = np.unique(
        np.column_stack([fold, missing, points]), axis=0, return_index=True, return_inverse=True
    )
    distances = cdist(points[firsts], points)
    allowed = (fold[firsts, None] != fold) & (missing[firsts, None] == missing) & (distances <= reach)
    distances[~allowed] = np.inf
    place = min(count, len(points)) - 1
    members = allowed & (distances <= np.partition(distances, place, axis=1)[:, [place]])
    return _Neighbours(sparse.csr_array(members.astype(np.float32)), fold[firsts], fold, pool_of_row.ravel())


def _shuffle(fruit_of: Rows, rng: np.random.Generator) -> Rows:
    """The row whose label each row takes: each fruit takes another's, in any order. Sorted by fruit."""
    sizes = np.bincount(fruit_of)
    firsts = np.cumsum(sizes) - sizes
    donor = rng.permutation(len(sizes))[fruit_of]
    place = np.arange(len(fruit_of)) - firsts[fruit_of]
    mixed = np.argsort(fruit_of + rng.random(len(fruit_of)))
    return np.asarray(mixed[firsts[donor] + place % sizes[donor]])


def _mean_recall(near: _Neighbours, targets: NDArray[np.intp]) -> Floats:
    """Per column of class indices. A class votes with its share that is near, so a rare one can win."""
    rows, columns = targets.shape
    n_classes = int(targets.max()) + 1
    cells = targets + n_classes * np.arange(columns)
    sizes = np.bincount(cells.ravel(), minlength=columns * n_classes)
    ballots = np.zeros((rows, columns * n_classes), dtype=np.float32)
    np.put_along_axis(ballots, cells, 1, axis=1)
    voters = (np.arange(FOLDS)[:, None] != near.fold_of_row) @ ballots
    votes = (near.pools @ ballots) / np.maximum(voters, 1)[near.fold_of_pool]
    winners = votes.reshape(-1, columns, n_classes).argmax(axis=2)
    return np.asarray(np.average(winners[near.pool_of_row] == targets, axis=0, weights=1 / sizes[cells]))


def _r2(near: _Neighbours, targets: Floats) -> Floats:
    centred = targets - targets.mean(axis=0)
    estimates = (near.pools @ centred) / np.maximum(near.pools.sum(axis=1), 1)[:, None]
    errors = (estimates[near.pool_of_row] - centred) ** 2
    return np.asarray(1 - errors.sum(axis=0) / np.maximum((centred**2).sum(axis=0), np.finfo(float).tiny))
