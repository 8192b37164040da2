"""What the bench shows of a scanned fruit. It is all that a blind labeller ever sees of one."""

from dataclasses import dataclass

from app.fruit import finding
from app.fruit.steps import labelling_step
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
    photos: list[str]


def scan(study: OpenStudy, step: Record, code: str) -> AtTheBench:
    fruit = finding.by_code_or_raise(study, code)
    readings = fruit.readings.get(step.key, [])
    is_second = (
        len(readings) == 1
        and readings[0]["by"] != study.call.actor.name
        and step == labelling_step(study.protocol)
    )
    if is_second:
        measures = list(step.fields)
    elif study.blind and readings:
        # Which optional fields were left blank would tell of the other reading.
        measures = []
    else:
        measures = [measure for measure in step.fields if measure.key not in fruit.fields]
    captures = [one for one in study.protocol.steps if isinstance(one, Capture) and not one.optional]
    return AtTheBench(
        id=fruit.id,
        code=fruit.code,
        measures=measures,
        second_reading=is_second,
        lacks_trial=bool(captures)
        and step.destructive
        and not readings
        and not any(trial["good"] for trial in fruit.trials),
        photos=list(photos_of(study, fruit)) if readings else [],
    )
