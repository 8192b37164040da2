"""What the bench shows of a scanned fruit. It is all that a blind labeller ever sees of one."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from app.fruit import finding
from app.fruit.steps import labelling_step
from app.fruit.tally import tally
from app.labelling.photos import photos_of
from app.protocols.fields import Measure
from app.protocols.schema import Capture, Record
from app.studies.access import OpenStudy


@dataclass(frozen=True)
class AtTheBench:
    id: int
    code: str
    measures: list[Measure]
    """Those still to be entered."""
    second_reading: bool
    lacks_trial: bool
    lacks_files: list[str]
    """The labels of the captures whose files are not all in."""
    due_at: datetime | None
    """Of a value that is taken later than the rest."""
    photos: list[str]


def likeliest_step(study: OpenStudy, offered: Sequence[Record]) -> Record | None:
    """The one that gives the label, unless fruit wait only for another."""
    awaited = set() if study.blind else {kind.stage for kind in tally(study) if kind.fruit}
    labelling, records = labelling_step(study.protocol), study.protocol.records
    return max(
        offered, key=lambda step: (step in records and step.key in awaited, step == labelling), default=None
    )


def scan(study: OpenStudy, step: Record, code: str) -> AtTheBench:
    fruit = finding.by_code_or_raise(study, code)
    readings = fruit.readings.get(step.key, [])
    is_label = step == labelling_step(study.protocol)
    is_second = is_label and len(readings) == 1 and readings[0]["by"] != study.call.actor.name
    if is_label and study.blind and readings and not is_second:
        # Which optional fields were left blank would tell of the other reading.
        measures = []
    else:
        measures = [one for one in step.inputs if is_second or one.key not in fruit.fields]
    if is_second or not readings:
        measures = [one for one in measures if not one.after_hours] or measures
    is_whole = not any(one.destructive and one.key in fruit.readings for one in study.protocol.records)
    captures = [one for one in study.protocol.steps if isinstance(one, Capture) and not one.optional]
    lacking = [one for one in captures if step.destructive and is_whole and fruit.missing_positions(one)]
    return AtTheBench(
        id=fruit.id,
        code=fruit.code,
        measures=measures,
        second_reading=is_second,
        lacks_trial=any(not one.files for one in lacking) and not any(one["good"] for one in fruit.trials),
        lacks_files=[one.label for one in lacking if one.files and not one.only_for],
        due_at=fruit.due_at if fruit.stage == step.key else None,
        photos=list(photos_of(study, fruit)) if readings else [],
    )
