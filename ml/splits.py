"""Train, validation and test rows. All the rows of one fruit stay together."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ml.errors import Untrainable

Rows = NDArray[np.intp]

PARTS = ("train", "val", "test")
VAL_SHARE = 0.2
TEST_SHARE = 0.1
MIN_FRUIT = 10  # a tenth of fewer is less than one fruit


@dataclass(frozen=True, eq=False)
class Split:
    train: Rows
    val: Rows
    test: Rows


def random_split(fruit: Sequence[str], labels: Sequence[str], seed: int) -> Split:
    """Stratified 7:2:1 by fruit, with every class among the training rows."""
    _require_two_classes(labels)
    n_fruit = len(set(fruit))
    if n_fruit < MIN_FRUIT:
        raise Untrainable(
            f"Too few fruit: a 7:2:1 split needs at least {MIN_FRUIT}, and there are {n_fruit}."
        )
    return Split(*_hold_out(np.arange(len(fruit)), fruit, labels, (VAL_SHARE, TEST_SHARE), seed))


def given_split(names: Sequence[str], fruit: Sequence[str], labels: Sequence[str], seed: int) -> Split:
    """The split that a train/val/test column states.

    If it holds out only one part, under either name, that part is the test set, and validation fruit
    are drawn from the training fruit. If it holds out nothing, the split is random.
    """
    _require_one_part_per_fruit(names, fruit)
    _require_two_classes(labels)
    train, val, test = (np.flatnonzero([name == part for name in names]) for part in PARTS)
    if untaught := set(labels) - {labels[row] for row in train.tolist()}:
        raise Untrainable(f"The split has no training rows of class {str(min(untaught))!r}.")
    if len(val) and len(test):
        return Split(train, val, test)
    if len(val) or len(test):
        kept, drawn = _hold_out(train, fruit, labels, (VAL_SHARE / (1 - TEST_SHARE),), seed)
        return Split(kept, drawn, np.concatenate([val, test]))
    return random_split(fruit, labels, seed)


def _require_two_classes(labels: Sequence[str]) -> None:
    classes = set(labels)
    if not classes:
        raise Untrainable("Too few fruit: there are no labelled rows.")
    if len(classes) == 1:
        raise Untrainable(f"Every row is of the single class {str(labels[0])!r}. Training needs two or more.")


def _require_one_part_per_fruit(names: Sequence[str], fruit: Sequence[str]) -> None:
    part_of: dict[str, str] = {}
    for name, code in zip(map(str, names), map(str, fruit), strict=True):
        if name not in PARTS:
            raise Untrainable(f"The split column holds {name!r}. Use {', '.join(PARTS)}.")
        if part_of.setdefault(code, name) != name:
            raise Untrainable(f"Fruit {code!r} is in both the {part_of[code]} and the {name} rows.")


def _hold_out(
    rows: Rows, fruit: Sequence[str], labels: Sequence[str], shares: Sequence[float], seed: int
) -> list[Rows]:
    """The training rows, followed by the rows of each held-out share of the fruit."""
    rows_of: dict[str, list[int]] = defaultdict(list)
    for row in rows.tolist():
        rows_of[fruit[row]].append(row)
    classes_of = {code: frozenset(labels[row] for row in rows_of[code]) for code in sorted(rows_of)}
    queue = _interleave_classes(classes_of, np.random.default_rng(seed))

    taught: set[str] = set()
    spare = []
    for code in queue:
        if classes_of[code] <= taught:
            spare.append(code)
        taught |= classes_of[code]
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


def _interleave_classes(classes_of: dict[str, frozenset[str]], rng: np.random.Generator) -> list[str]:
    """Shuffle the fruit so that each class is spread evenly along the list.

    Any stretch of it is then stratified. Rounding class by class would instead leave the test set
    empty when all the classes are small.
    """
    strata: dict[frozenset[str], list[str]] = defaultdict(list)
    for code, classes in classes_of.items():
        strata[classes].append(code)
    place: dict[str, float] = {}
    for codes in strata.values():
        places = (rng.permutation(len(codes)) + rng.random()) / len(codes)
        place.update(zip(codes, places.tolist(), strict=True))
    return sorted(place, key=place.__getitem__)
