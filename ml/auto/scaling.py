"""Puts features of any unit on one scale."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ml.auto.features import Table

SOFT_LIMIT = 3.0  # in spreads; a spike in one recording must not outvote its other features


@dataclass(frozen=True, eq=False)
class Scaler:
    centre: Table
    gain: Table

    @classmethod
    def fit(cls, table: Table) -> Self:
        ordered = np.sort(table.T)
        low, centre, high = ordered[:, (np.array([0.05, 0.5, 0.95]) * (len(table) - 1)).round().astype(int)].T
        # From the 5th to the 95th percentile is 3.3 SD. A feature that seldom moves has only its range.
        spread = np.where(high > low, high - low, ordered[:, -1] - ordered[:, 0]) / 3.3
        varies = spread > 1e-6 * np.abs(centre) + 1e-30
        return cls(centre.copy(), np.divide(1, spread, out=np.zeros_like(spread), where=varies))

    def apply(self, table: Table) -> Table:
        return np.asarray(SOFT_LIMIT * np.tanh((table - self.centre) * (self.gain / SOFT_LIMIT)))
