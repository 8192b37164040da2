"""A file that has been read, and the account of what comes of it."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime

from app.captures import names
from app.captures.conforming import Precedents, share_a_grid
from app.captures.reading import Reading, kind_of, open_streams, read_file
from app.captures.scans import Scan, fingerprint, refuse_simulated
from app.captures.schemas import Arrival, Handling, Outcome
from app.core.errors import Refusal
from app.core.text import printable
from app.protocols.schema import Capture, Protocol
from app.studies.access import OpenStudy

_MOST_REMARKS = 3


@dataclass(eq=False)
class OpenedFile:
    outcome: Outcome
    data: bytes
    scans: list[Scan] = field(default_factory=list)
    causes: list[Refusal] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    @property
    def is_table(self) -> bool:
        return bool(self.scans) and self.scans[0].reading.code is not None

    def conclude(self, *, is_preview: bool) -> Outcome:
        outcome = self.outcome
        if outcome.scans:
            outcome.status = "ready" if is_preview else "stored"
        elif self.causes:
            outcome.status = "refused"
        asked = [problem.field for cause in self.causes for problem in cause.problems]
        outcome.asks = next((name for name in asked if name in Handling.model_fields), None)
        remarks = list(dict.fromkeys([*(cause.detail for cause in self.causes), *self.remarks]))
        if self.is_table and self.causes:
            remarks.insert(0, f"{len(self.causes):,} of its {len(self.scans):,} rows are left out.")
        more = [f"And {len(remarks) - _MOST_REMARKS:,} more."] if len(remarks) > _MOST_REMARKS else []
        outcome.message = " ".join(remarks[:_MOST_REMARKS] + more)
        return outcome


def open_file(study: OpenStudy, arrival: Arrival, options: Handling, precedents: Precedents) -> OpenedFile:
    name = printable(arrival.name, 200)
    file = OpenedFile(Outcome(name=name, status="known"), arrival.data)
    try:
        step = _step_for(study.protocol, name, file.data)
        file.outcome.step = step.key
        if step.files:
            readings = read_file(file.data, step.files, options=options, name=name)
            found = [(one, {step.streams[0]: one.signal}) for one in _one_channel(readings, step, precedents)]
        else:
            table = open_streams(file.data, options, step.streams)
            file.outcome.columns = table.uses
            found = [table.read()]
        refuse_simulated(study, found[0][0].facts)
    except Refusal as refusal:
        file.causes.append(refusal)
        return file
    origin = origin_of(name, file.data)
    for reading, signals in found:
        details = reading.facts | {"file": origin, "fingerprint": fingerprint(signals)}
        taken_at = in_utc(study, reading.taken_at) or in_utc(study, arrival.saved_at)
        file.scans.append(Scan(step, reading, signals, taken_at, details))
    return file


def origin_of(name: str, data: bytes) -> dict[str, str]:
    return {"name": name, "sha256": hashlib.sha256(data).hexdigest()}


def _step_for(protocol: Protocol, name: str, data: bytes) -> Capture:
    """A step that names no kind of file, such as a grasp, takes a series with its streams."""
    kinds = {step.key: step.files or "series" for step in protocol.captures}
    kind = kind_of(name, data, list(dict.fromkeys(kinds.values())))
    steps = [step for step in protocol.captures if kinds[step.key] == kind]
    words = {word.lower() for word in names.possible_codes(name)}
    named = [step for step in steps if len(steps) == 1 or step.key in words or step.label.lower() in words]
    if len(named) != 1:
        raise Refusal(f"Put its step in the name: {' or '.join(step.key for step in steps)}.")
    return named[0]


def _one_channel(readings: list[Reading], step: Capture, precedents: Precedents) -> list[Reading]:
    """Of a file from several spectrometers, the one that the study uses."""
    if len(readings) == 1 or readings[0].code is not None:
        return readings
    if all(share_a_grid(reading.signal, readings[0].signal) for reading in readings):
        raise Refusal(f"It holds {len(readings):,} scans. Which column names their fruit?", field="code")
    earlier = precedent.spectrum if (precedent := precedents.of(step)) else None
    if used := [one for one in readings if earlier and share_a_grid(one.signal, earlier)]:
        return used[:1]
    raise Refusal(
        f"It holds {len(readings)} spectrometers' channels. First add one text export of the channel "
        "that the study uses; files like this one then follow that choice."
    )


def in_utc(study: OpenStudy, moment: datetime | None) -> datetime | None:
    """A camera's clock may be anywhere. Such a file is kept, without a time."""
    with suppress(Refusal):
        return moment and study.in_utc(moment)
    return None
