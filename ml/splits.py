"""Train, validation and test rows. All the rows of one fruit stay together."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ml.errors import Untrainable
from ml.fit import Labels, classes_of

Rows = NDArray[np.intp]

PARTS = ("train", "val", "test")
VAL_SHARE = 0.2
TEST_SHARE = 0.1
MIN_FRUIT = 10  # a tenth of fewer is less than one fruit
MIN_BLOCKS_TO_VALIDATE = 5  # with fewer, a whole block for validation takes too much from training
QUANTILES = 5


@dataclass(frozen=True, eq=False)
class Split:
    train: Rows
    val: Rows
    test: Rows


def random_split(
    fruit: Sequence[str], labels: Labels, seed: int, *, blocks: Sequence[str] | None = None
) -> Split:
    """Stratified 7:2:1 by fruit, with every class among the training rows.

    With `blocks`, a batch or a day for each row, the test rows are whole blocks.
    """
    _require_varied(labels)
    n_fruit = len(set(fruit))
    if n_fruit < MIN_FRUIT:
        raise Untrainable(
            f"Too few fruit: a 7:2:1 split needs at least {MIN_FRUIT}, and there are {n_fruit}."
        )
    if blocks is not None:
        return _block_split(fruit, labels, blocks, seed)
    return Split(*_hold_out(np.arange(len(fruit)), fruit, labels, (VAL_SHARE, TEST_SHARE), seed))


def given_split(names: Sequence[str], fruit: Sequence[str], labels: Labels, seed: int) -> Split:
    """The split that a train/val/test column states.

    If it holds out only one part, under either name, that part is the test set, and validation fruit
    are drawn from the training fruit. If it holds out nothing, the split is random.
    """
    _require_one_part_per_fruit(names, fruit)
    _require_varied(labels)
    train, val, test = (np.flatnonzero([name == part for name in names]) for part in PARTS)
    if lack := _lack(train, labels):
        raise Untrainable(f"The split has {lack}.")
    if len(val) and len(test):
        return Split(train, val, test)
    if len(val) or len(test):
        return _validated_by_fruit(train, np.concatenate([val, test]), fruit, labels, seed)
    return random_split(fruit, labels, seed)


def _require_varied(labels: Labels) -> None:
    if len(labels) == 0:
        raise Untrainable("Too few fruit: there are no labelled rows.")
    numeric = classes_of(labels) is None
    if numeric and not np.isfinite(labels).all():
        raise Untrainable("The target holds NaN or infinity.")
    if len(set(labels)) > 1:
        return
    if numeric:
        raise Untrainable(f"The target is {labels[0]:g} in every row. Training needs it to vary.")
    raise Untrainable(f"Every row is of the single class {str(labels[0])!r}. Training needs two or more.")


def _lack(train: Rows, labels: Labels) -> str | None:
    """Why the target can't be learnt from these rows, if it can't."""
    taught = {str(labels[row]) for row in train.tolist()}
    if classes := classes_of(labels):
        untaught = [name for name in classes if name not in taught]
        return f"no training rows of class {untaught[0]!r}" if untaught else None
    return "no two training rows that differ in the target" if len(taught) < 2 else None


def _validated_by_fruit(rest: Rows, test: Rows, fruit: Sequence[str], labels: Labels, seed: int) -> Split:
    train, val = _hold_out(rest, fruit, labels, (VAL_SHARE / (1 - TEST_SHARE),), seed)
    return Split(train, val, test)


def _block_split(fruit: Sequence[str], labels: Labels, blocks: Sequence[str], seed: int) -> Split:
    units = _joined_blocks(fruit, blocks)
    if len(units) < 2:
        cause = "fruit that occur in several tie them all together" if len(set(blocks)) > 1 else "there is 1"
        raise Untrainable(f"Too few batches or days: holding one out needs at least 2, and {cause}.")
    queue = [units[place] for place in np.random.default_rng(seed).permutation(len(units))]
    rest, test = _take_blocks(np.arange(len(fruit)), queue, labels, TEST_SHARE)
    if len(test) == 0:
        lack = _lack(np.setdiff1d(rest, units[0]), labels)
        raise Untrainable(
            f"Too few batches or days: training needs every one of the {len(units)}. "
            f"Without {str(blocks[units[0][0]])!r} there are {lack}."
        )
    if len(units) >= MIN_BLOCKS_TO_VALIDATE:
        train, val = _take_blocks(rest, queue, labels, VAL_SHARE)
        if len(val):
            return Split(train, val, test)
    return _validated_by_fruit(rest, test, fruit, labels, seed)


def _joined_blocks(fruit: Sequence[str], blocks: Sequence[str]) -> list[Rows]:
    """The rows of each block. Blocks that share a fruit count as one, so that it can't straddle parts."""
    unit = np.unique(blocks, return_inverse=True)[1]
    first_row: dict[str, int] = {}
    for row, code in zip(range(len(blocks)), fruit, strict=True):
        first = first_row.setdefault(code, row)
        if unit[row] != unit[first]:
            unit[unit == unit[row]] = unit[first]
    return [np.flatnonzero(unit == number) for number in np.unique(unit)]


def _take_blocks(rows: Rows, queue: Sequence[Rows], labels: Labels, share: float) -> tuple[Rows, Rows]:
    """The rows kept and the rows taken: that share of the blocks, but none that training can't spare."""
    kept, wanted = rows, max(1, round(share * len(queue)))
    for unit in queue:
        if wanted and unit[0] in kept and not _lack(without := np.setdiff1d(kept, unit), labels):
            kept, wanted = without, wanted - 1
    return kept, np.setdiff1d(rows, kept)


def _require_one_part_per_fruit(names: Sequence[str], fruit: Sequence[str]) -> None:
    part_of: dict[str, str] = {}
    for name, code in zip(map(str, names), map(str, fruit), strict=True):
        if name not in PARTS:
            raise Untrainable(f"The split column holds {name!r}. Use {', '.join(PARTS)}.")
        if part_of.setdefault(code, name) != name:
            raise Untrainable(f"Fruit {code!r} is in both the {part_of[code]} and the {name} rows.")


def _hold_out(
    rows: Rows, fruit: Sequence[str], labels: Labels, shares: Sequence[float], seed: int
) -> list[Rows]:
    """The training rows, followed by the rows of each held-out share of the fruit."""
    rows_of: dict[str, list[int]] = defaultdict(list)
    for row in rows.tolist():
        rows_of[fruit[row]].append(row)
    strata = _strata({code: rows_of[code] for code in sorted(rows_of)}, labels)
    queue = _interleave_classes(strata, np.random.default_rng(seed))

    taught: set[str] = set()
    spare = []
    for code in queue:
        if strata[code] <= taught:
            spare.append(code)
        taught |= strata[code]
    sizes = [max(1, round(share * len(queue))) for share in shares]
    if len(spare) < sum(sizes):
        raise Untrainable(
            f"Too few fruit: {len(queue)} fruit in {len(taught)} classes can't keep every class in "
            f"training and hold out {sum(sizes)}."
        )

    held_out = [
        np.array(sorted(row for _ in range(size) for row in rows_of[spare.pop()]), dtype=np.intp)
        for size in sizes
    ]
    return [np.setdiff1d(rows, np.concatenate(held_out)), *held_out]


def _strata(rows_of: dict[str, list[int]], labels: Labels) -> dict[str, frozenset[str]]:
    """Each fruit's classes. For a number, the quantile of the fruit's mean stands in as its class."""
    if classes_of(labels):
        return {code: frozenset(str(labels[row]) for row in rows) for code, rows in rows_of.items()}
    values = np.asarray(labels, dtype=np.float64)
    means = np.array([values[rows].mean() for rows in rows_of.values()])
    ordered = np.sort(means)
    # Mid-ranks keep equal values together, and the two ends apart however many are tied.
    ranks = (np.searchsorted(ordered, means) + np.searchsorted(ordered, means, side="right")) / 2
    count = min(QUANTILES, max(2, len(means) // 4))
    quantiles = (ranks * count // len(means)).tolist()
    return {code: frozenset({str(quantile)}) for code, quantile in zip(rows_of, quantiles, strict=True)}


def _interleave_classes(fruit_classes: dict[str, frozenset[str]], rng: np.random.Generator) -> list[str]:
    """Shuffle the fruit so that each class is spread evenly along the list.

    Any stretch of it is then stratified. Rounding class by class would instead leave the test set
    empty when all the classes are small.
    """
    strata: dict[frozenset[str], list[str]] = defaultdict(list)
    for code, classes in fruit_classes.items():
        strata[classes].append(code)
    place: dict[str, float] = {}
    for codes in strata.values():
        places = (rng.permutation(len(codes)) + rng.random()) / len(codes)
        place.update(zip(codes, places.tolist(), strict=True))
    return sorted(place, key=place.__getitem__)
