"""Features in, probabilities or a number out, from the learners that a row's streams allow."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from ml.auto.blocks import Table
from ml.auto.learners import Forest, Learner, Linear, Radial
from ml.auto.record import Record, Streams
from ml.auto.scaling import Scaler
from ml.errors import Untrainable
from ml.series import Floats

CHUNK_ROWS = 256
_LEARNERS: dict[str, type[Learner]] = {kind.__name__: kind for kind in (Linear, Radial, Forest)}

Arrays = Mapping[str, NDArray[Any]]


@dataclass(frozen=True, eq=False)
class Ensemble:
    scaler: Scaler
    learners: list[Learner]
    base: Floats
    """The mean target, or the log prior."""
    streams: Streams
    shares: Floats
    """Each learner's weight for a row with all the `streams`."""
    record: Record | None
    """Gives the weights for any other row. The first release saved none."""
    _weighed: dict[Streams, Floats] = field(default_factory=dict)

    def predict(self, table: Table, held: Sequence[Streams]) -> NDArray[np.float32]:
        scores = np.zeros((len(table), len(self.base)))
        blends = [(self.shares_for(streams), rows) for streams, rows in rows_by_streams(held).items()]
        for shares, rows in blends:
            for start in range(0, len(rows), CHUNK_ROWS):
                chunk = rows[start : start + CHUNK_ROWS]
                scaled = self.scaler.apply(table[chunk])
                evidence = (shares[one] * self.learners[one].evidence(scaled) for one in shares.nonzero()[0])
                scores[chunk] = sum(evidence, self.base)
        return np.asarray(scores if len(self.base) == 1 else softmax(scores, axis=1), np.float32)

    def shares_for(self, streams: Streams) -> Floats:
        if streams == self.streams:
            return self.shares
        if self.record is None:
            raise Untrainable(
                f"A row lacks the stream {min(self.streams - streams)!r}, and this model is from a release "
                "that needed every stream. Train it again."
            )
        if streams not in self._weighed:
            self._weighed[streams] = self.record.weigh(streams, self.base)
        return self._weighed[streams]

    def arrays(self) -> dict[str, NDArray[Any]]:
        parts = {"scaler": self.scaler, "record": self.record} | dict(enumerate(self.learners))
        arrays = {f"{name}.{key}": array for name, part in parts.items() for key, array in vars(part).items()}
        kinds = np.array([type(learner).__name__ for learner in self.learners])
        return arrays | {"base": self.base, "shares": self.shares, "learners": kinds}

    @classmethod
    def from_arrays(cls, arrays: Arrays, streams: Streams) -> Self:
        if "learners" not in arrays:
            return cls._from_first_release(arrays, streams)
        learners = [_part(_LEARNERS[kind], arrays, f"{one}.") for one, kind in enumerate(arrays["learners"])]
        scaler, record = _part(Scaler, arrays, "scaler."), _part(Record, arrays, "record.")
        return cls(scaler, learners, arrays["base"], streams, arrays["shares"], record)

    @classmethod
    def _from_first_release(cls, arrays: Arrays, streams: Streams) -> Self:
        """It saved one forest, and all the ridges summed into one."""
        width, zero = len(arrays["centre"]), np.zeros_like(arrays["offset"])
        ridges = Linear(np.arange(width, dtype=np.int32), arrays["weights"], zero, np.array(np.inf))
        learners = [ridges, _part(Forest, {**arrays, "offset": zero}, "")]
        scaler = Scaler(arrays["centre"], arrays["gain"], np.array([], np.intp))
        return cls(scaler, learners, arrays["offset"], streams, np.append(1.0, arrays["forest_weight"]), None)


def rows_by_streams(held: Sequence[Streams]) -> dict[Streams, list[int]]:
    rows = defaultdict(list)
    for row, streams in enumerate(held):
        rows[streams].append(row)
    return rows


def _part(kind: Any, arrays: Arrays, prefix: str) -> Any:
    return kind(*(arrays[prefix + one.name] for one in fields(kind)))
