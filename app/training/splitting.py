"""The splits of a run, which the server checks and the workers fit."""

from collections.abc import Sequence

import numpy as np

from app.datasets.models import DatasetRow
from ml.splits import Split, given_split, random_split


def seed_for(run_seed: int, split: int) -> int:
    # Adding the two would give the runs with seeds 0 and 1 nine splits in common.
    return int(np.random.SeedSequence([run_seed, split]).generate_state(1)[0])


def has_own_split(rows: Sequence[DatasetRow]) -> bool:
    return rows[0].split is not None


def split_of(rows: Sequence[DatasetRow], seed: int) -> Split:
    fruit, labels = [row.code for row in rows], [row.label for row in rows]
    if has_own_split(rows):
        return given_split([str(row.split) for row in rows], fruit, labels, seed)
    return random_split(fruit, labels, seed)
