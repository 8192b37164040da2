"""One reading of a file, or one row of arrays, on its way to being a trial."""

import hashlib
from dataclasses import dataclass, field
from datetime import datetime

import numpy as np

from app.captures.reading import Reading
from app.core.database import JsonObject
from app.core.errors import Refusal
from app.protocols.fields import show_value
from app.protocols.schema import Capture, Protocol
from app.studies.access import OpenStudy
from app.trials.storage import NewTrial
from ml.signals import Sample, Signal


@dataclass(eq=False)
class Scan:
    step: Capture
    reading: Reading
    signals: dict[str, Signal]
    """What the trial will hold, by stream: what was read, or its share of the white reference."""
    taken_at: datetime | None
    details: JsonObject
    fields: JsonObject = field(default_factory=dict)
    flags: dict[str, str] = field(default_factory=dict)

    @property
    def signal(self) -> Signal:
        """The first, and for a photo, a spectrum or a thermal image the only one."""
        return next(iter(self.signals.values()))

    def remarks(self) -> list[str]:
        causes = [*self.flags.values(), "It does not count until someone lets it."]
        return [" ".join(causes)] if self.flags else []

    def read_fields(self, protocol: Protocol) -> None:
        """A table's column that is a field of the protocol goes by its key, and keeps its rules."""
        if not self.reading.values:
            return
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
                raise Refusal(
                    f"{self.reading.code!s:.64}: {measure.label} {error}.", field=measure.key
                ) from None

    def as_trial(self) -> NewTrial:
        details = self.details | {"flags": self.flags}
        return NewTrial(self.signals, self.taken_at, details, self.fields)


def fingerprint(signals: Sample) -> str:
    """Of the values, whatever their type or file, so that a table saved again with more rows doubles none."""
    digest = hashlib.sha256()
    for name in sorted(signals):
        signal = signals[name]
        # An image's type is part of its meaning.
        digest.update(np.ascontiguousarray(signal.values, None if signal.is_image else np.float64).data)
    return digest.hexdigest()


def refuse_simulated(study: OpenStudy, facts: JsonObject) -> None:
    if facts.get("simulated") and not study.row.simulated:
        raise Refusal("It is simulated, and can't enter a study of real fruit.", field="simulated")
