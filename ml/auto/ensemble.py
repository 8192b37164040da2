"""The fitted learners: features in, probabilities or a number out."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from ml.auto.features import Table
from ml.auto.scaling import Scaler
from ml.auto.trees import Trees, forest_evidence
from ml.series import Floats

CHUNK_ROWS = 256


@dataclass(frozen=True, eq=False)
class Ensemble:
    scaler: Scaler
    trees: Trees
    forest_weight: Floats
    weights: Table
    """(features, outputs): all the ridges, blended into one linear map."""
    offset: Floats

    def predict(self, table: Table) -> NDArray[np.float32]:
        chunks = [self._scores(table[row : row + CHUNK_ROWS]) for row in range(0, len(table), CHUNK_ROWS)]
        scores = np.concatenate(chunks)
        return np.asarray(scores if len(self.offset) == 1 else softmax(scores, axis=1), np.float32)

    def arrays(self) -> dict[str, NDArray[Any]]:
        own = {name: getattr(self, name) for name in ("forest_weight", "weights", "offset")}
        return vars(self.scaler) | vars(self.trees) | own

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        scaler = Scaler(*(arrays[field.name] for field in fields(Scaler)))
        trees = Trees(*(arrays[field.name] for field in fields(Trees)))
        return cls(scaler, trees, arrays["forest_weight"], arrays["weights"], arrays["offset"])

    def _scores(self, table: Table) -> Floats:
        scaled = self.scaler.apply(table)
        votes = self.trees.votes(scaled, len(self.offset)).mean(axis=1)
        return scaled @ self.weights + self.forest_weight * forest_evidence(votes) + self.offset
