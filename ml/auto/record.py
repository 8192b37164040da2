"""What each learner said of fruit that it had not seen. From it, any set of streams gets its own blend."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ml.auto import blend
from ml.auto.blocks import Mask, Table
from ml.recipe import PRESSURE
from ml.series import Floats
from ml.splits import Rows

MIN_KNOWN_FRUIT = 4
ENOUGH_FRUIT = 20

Streams = frozenset[str]


@dataclass(frozen=True, eq=False)
class Record:
    names: NDArray[np.str_]
    held: Mask
    """(known rows, streams)."""
    fruit: Rows
    targets: Floats
    needs: Mask
    """(learners, streams)."""
    spare: Mask
    """The learners that stand in when a grasp has no pressure."""
    evidence: Table
    """(learners, known rows, outputs), and zero where a row lacks what a learner needs."""

    def weigh(self, streams: Streams, base: Floats) -> Floats:
        """Each learner's weight, found on the known rows that hold these streams too."""
        read = np.isin(self.names, list(streams))
        # A stream that too few fruit share with the others would leave nothing to weigh on.
        while read.sum() > 1 and not are_enough(self.held[:, read], self.fruit):
            counts = np.where(read, self.held.sum(axis=0), np.inf)
            read[counts.argmin()] = False
        rows = self.held[:, read].all(axis=1)
        usable = ~self.needs[:, ~read].any(axis=1) & ~(self.spare & (PRESSURE in streams))
        evidence, targets = self.evidence[usable][:, rows].astype(np.float64), self.targets[rows]
        shares = np.zeros(len(usable))
        if not usable.any():
            return shares
        if len(base) == 1:
            alike = (self.needs[usable, None] == self.needs[usable]).all(axis=2)
            rows_per_fruit = len(targets) / len(np.unique(self.fruit[rows]))
            shares[usable] = blend.number_weights(evidence, targets, alike, rows_per_fruit)
        else:
            shares[usable] = blend.class_weights(evidence, targets, base)
        return shares


def are_enough(held: Mask, fruit: Rows) -> bool:
    """Whether the fruit that hold all these streams are many, or at least half of the commonest's."""
    together, *each = (len(np.unique(fruit[rows])) for rows in (held.all(axis=1), *held.T))
    return together >= max(min(ENOUGH_FRUIT, max(each) / 2), MIN_KNOWN_FRUIT)
