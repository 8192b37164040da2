"""The labels and splits of a run, which the server checks and the workers fit."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from sqlalchemy.orm import Session

from app.datasets import service as datasets
from app.datasets.models import Dataset, DatasetRow
from app.training.schemas import Recipe
from ml.errors import Untrainable
from ml.fit import Labels
from ml.splits import Split, given_split, random_split


def seed_for(run_seed: int, split: int) -> int:
    # Adding the two would give the runs with seeds 0 and 1 nine splits in common.
    return int(np.random.SeedSequence([run_seed, split]).generate_state(1)[0])


@dataclass(frozen=True)
class Labelled:
    """A dataset without its signals."""

    dataset: Dataset
    rows: Sequence[DatasetRow]
    fruit: list[str]
    labels: Labels

    @classmethod
    def of(cls, db: Session, dataset_id: int) -> Self:
        dataset, rows = db.get_one(Dataset, dataset_id), datasets.rows_of(db, dataset_id)
        labels: Labels = (
            [row.label for row in rows] if dataset.classes else [float(row.label) for row in rows]
        )
        return cls(dataset, rows, [row.code for row in rows], labels)

    def follows_own_split(self, recipe: Recipe) -> bool:
        return self.rows[0].split is not None and recipe.hold_out == "fruit"

    def split(self, recipe: Recipe, number: int) -> Split:
        seed = seed_for(recipe.seed, number)
        if self.follows_own_split(recipe):
            return given_split([str(row.split) for row in self.rows], self.fruit, self.labels, seed)
        if recipe.hold_out == "fruit":
            return random_split(self.fruit, self.labels, seed)
        blocks = [getattr(row, recipe.hold_out) for row in self.rows]
        if None in blocks:
            raise Untrainable(f"{self.fruit[blocks.index(None)]} has no {recipe.hold_out} to be held out by.")
        return random_split(self.fruit, self.labels, seed, blocks=blocks)
