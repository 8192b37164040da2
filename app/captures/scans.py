"""One reading of a file on its way to being a trial."""

import hashlib
from dataclasses import dataclass, field
from datetime import datetime

import numpy as np

from app.captures.reading import Reading
from app.core.database import JsonObject
from app.protocols.schema import Capture
from app.trials.storage import NewTrial
from ml.signals import Signal


@dataclass(eq=False)
class Scan:
    step: Capture
    reading: Reading
    signal: Signal
    """What the trial will hold: the reading's own signal, or its share of the white reference."""
    taken_at: datetime | None
    details: JsonObject
    fields: JsonObject = field(default_factory=dict)
    flags: dict[str, str] = field(default_factory=dict)

    def as_trial(self) -> NewTrial:
        details = self.details | {"flags": self.flags}
        return NewTrial({self.step.streams[0]: self.signal}, self.taken_at, details, self.fields)


def fingerprint(signal: Signal) -> str:
    """Of the values and not the file, so that a table saved again with more rows doubles none."""
    return hashlib.sha256(np.ascontiguousarray(signal.values).data).hexdigest()
