"""Extra trees as plain arrays, so that a saved model needs no pickle and a prediction no scikit-learn."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ml.auto.blocks import Table
from ml.series import Floats

VOTE_FLOOR = 0.02  # a class that no tree votes for is unlikely, not impossible


@dataclass(frozen=True, eq=False)
class Trees:
    """The nodes of all the trees, end to end."""

    roots: NDArray[np.int32]
    children: NDArray[np.int32]
    """(nodes, 2): where to go at or under the threshold, and over it. A leaf leads to itself."""
    feature: NDArray[np.int32]
    threshold: Floats
    value: Floats
    """The index of a class, or a number."""

    def votes(self, table: Table, outputs: int) -> Floats:
        """(rows, trees, outputs): one-hot classes, or with one output the number."""
        rows = np.arange(len(table))[:, None]
        nodes = np.tile(self.roots, (len(table), 1))
        while True:
            over = table[rows, self.feature[nodes]] > self.threshold[nodes]
            below = self.children[nodes, over.astype(np.intp)]
            if (below == nodes).all():
                values = self.value[nodes][..., None]
                return values if outputs == 1 else (values == np.arange(outputs)).astype(np.float64)
            nodes = below


def forest_evidence(mean_votes: Floats) -> Floats:
    """On the scale that is blended: the number itself, or log probabilities."""
    return mean_votes if mean_votes.shape[1] == 1 else np.log(mean_votes + VOTE_FLOOR)
