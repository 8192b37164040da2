"""One reading of a file on its way to being a trial."""

import hashlib
from dataclasses import dataclass, field
from datetime import datetime

import numpy as np

from app.captures.reading import Reading
from app.core.database import JsonObject
from app.core.errors import Refusal
from app.protocols.fields import show_value
from app.protocols.schema import Capture, Protocol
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

    def read_fields(self, protocol: Protocol) -> None:
        """A table's column that is a field of the protocol goes by its key, and keeps its rules."""
        named = {
            spelling.casefold(): one
            for one in protocol.measures.values()
            for spelling in (one.key, one.label, one.heading)
        }
        for heading, cell in self.reading.values.items():
            if (measure := named.get(heading.casefold())) is None:
                self.fields[heading] = cell
                continue
            try:
                self.fields[measure.key] = measure.read(show_value(cell))
            except ValueError as error:
                raise Refusal(f"{self.reading.code!s:.64}: {measure.label} {error}.") from None

    def as_trial(self) -> NewTrial:
        details = self.details | {"flags": self.flags}
        return NewTrial({self.step.streams[0]: self.signal}, self.taken_at, details, self.fields)


def fingerprint(signal: Signal) -> str:
    """Of the values and not the file, so that a table saved again with more rows doubles none."""
    return hashlib.sha256(np.ascontiguousarray(signal.values).data).hexdigest()
