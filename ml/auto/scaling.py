"""Puts features of any unit on one scale."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ml.auto.blocks import Block, Columns, Mask, Table

SOFT_LIMIT = 3.0  # in spreads; a spike in one recording must not outvote its other features


@dataclass(frozen=True, eq=False)
class Scaler:
    centre: Table
    gain: Table
    linear: NDArray[np.intp]
    """The columns with no limit. In a spectrum, large effects of scatter must cancel to show a small one."""

    @classmethod
    def fit(cls, table: Table, columns: Columns, has: Mapping[Block, Mask]) -> Self:
        centre, gain = np.zeros((2, table.shape[1]), np.float32)
        linear = np.zeros(table.shape[1], np.bool_)
        for block, span in columns.items():
            ordered = np.sort(table[has[block], span].T)
            ranks = (np.array([0.05, 0.5, 0.95]) * (ordered.shape[1] - 1)).round().astype(int)
            low, centre[span], high = ordered[:, ranks].T
            # From the 5th to the 95th percentile is 3.3 SD. A feature that seldom moves has only its range.
            spread = np.where(high > low, high - low, ordered[:, -1] - ordered[:, 0]) / 3.3
            varies = spread > 1e-6 * np.abs(centre[span]) + 1e-30
            if block.role == "linear":
                linear[span], spread[:] = True, spread.mean()
            np.divide(1, spread, out=gain[span], where=varies)
        return cls(centre, gain, np.flatnonzero(linear))

    def apply(self, table: Table) -> Table:
        scaled = (table - self.centre) * (self.gain / SOFT_LIMIT)
        limited = np.tanh(scaled)
        limited[:, self.linear] = scaled[:, self.linear]
        return np.asarray(SOFT_LIMIT * limited)
