"""The random draws. Pure, so that a seed and a list of fruit always give the same result."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import NDArray

_MOST_DRAWS = 200
_MOST_CELLS = 1_000_000


def balanced_groups(
    sizes: NDArray[np.float64], strata: Sequence[str], groups: int, rng: np.random.Generator
) -> list[int]:
    """A group number for each row of `sizes`, which has a column per measure and NaN where one is missing.

    Fruit of one stratum and of like size form blocks that give one fruit to each group. Of many such
    draws, the one whose group means lie closest is kept, since one size can't order mass and
    diameter both. Every fruit is still equally likely to get each group.
    """
    count = len(sizes)
    scores = _standardised(sizes)
    order = np.lexsort((rng.random(count), scores.sum(axis=1), np.array(strata)))
    draws = max(1, min(_MOST_DRAWS, _MOST_CELLS // count))
    blocks = np.tile(np.arange(groups), (draws, -(-count // groups), 1))
    candidates = rng.permuted(blocks, axis=2).reshape(draws, -1)[:, :count]
    members = (candidates == group for group in range(groups))
    means = np.stack(
        [inside @ scores[order] / np.maximum(inside.sum(1, keepdims=True), 1) for inside in members]
    )
    best = candidates[np.ptp(means, axis=0).max(axis=1, initial=0).argmin()]
    return [int(group) for group in best[np.argsort(order)]]


def interleaved(groups: Sequence[Hashable], rng: np.random.Generator) -> list[int]:
    """Indices in a random order that spreads each group evenly, so that drift hits all groups alike."""
    members = defaultdict(list)
    for index, group in enumerate(groups):
        members[group].append(index)
    turns = np.empty(len(groups))
    for indices in members.values():
        turns[indices] = (rng.permutation(len(indices)) + rng.random(len(indices))) / len(indices)
    return [int(index) for index in turns.argsort()]


def _standardised(sizes: NDArray[np.float64]) -> NDArray[np.float64]:
    """A missing size counts as an average one."""
    known = np.ma.masked_invalid(sizes)
    return np.asarray(np.ma.filled((known - known.mean(axis=0)) / known.std(axis=0), 0.0))
