"""Takes fruit through the protocol: groups, holds and records."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from app.core.call import Call, Role
from app.core.errors import Refusal
from app.core.text import plural
from app.fruit import finding, ledger
from app.fruit.events import Kind
from app.fruit.ledger import Draft
from app.fruit.models import Fruit
from app.fruit.registering import assignment_data
from app.fruit.schemas import Assignment, Done, Move, NewRecord, Remark
from app.protocols.fields import Value, read_values
from app.protocols.schema import Protocol, Record, step_or_raise
from app.studies.access import OpenStudy, open_study


def assign(call: Call, slug: str, assignment: Assignment) -> Done:
    study = open_study(call, slug, Role.TECHNICIAN)
    if not (data := assignment_data(study.protocol, assignment.group, assignment.batch)):
        raise Refusal("Choose a group or a batch.", field="group")
    fruit = finding.lock_selection(study, assignment)
    summary = f"Assigned {name_all(fruit)} to " + " and ".join(
        f"{what} {name}" for what, name in data.items()
    )
    return apply_to_all(study, fruit, Draft(Kind.ASSIGNED, data=data), summary, assignment.reason)


def move(call: Call, slug: str, move: Move) -> Done:
    """Moving into a hold ends the one that the fruit was in."""
    study = open_study(call, slug, Role.TECHNICIAN)
    hold = step_or_raise(study.protocol.holds, move.step)
    at = ledger.stated_time(study, move.at)
    fruit = finding.lock_selection(study, move)
    if move.direction == "in":
        draft, way = Draft(Kind.ENTERED, hold.key, {"place": move.place}, at), "into"
    else:
        draft, way = Draft(Kind.LEFT, hold.key, at=at), "out of"
    return apply_to_all(
        study, fruit, draft, f"Moved {name_all(fruit)} {way} {hold.label.lower()}", move.reason
    )


def record(call: Call, slug: str, new: NewRecord, *, along: Sequence[Draft] = ()) -> Done:
    study = open_study(call, slug, Role.TECHNICIAN, even_blind=True)
    step = step_or_raise(recordable(study.protocol, blind=study.blind), new.step)
    draft = record_draft(
        study, step.key, read_values(step.fields, new.fields), ledger.stated_time(study, new.at)
    )
    [fruit] = finding.lock_codes(study, [new.fruit])
    summary = f"Recorded the {step.label.lower()} of {fruit.code}"
    if new.second_reading:
        if step != labelling_step(study.protocol):
            raise Refusal("Only the step that gives the label is read twice.", field="second_reading")
        draft, summary = replace(draft, kind=Kind.READ_AGAIN), f"Recorded a second reading of {fruit.code}"
    elif study.blind and step.key in fruit.readings and step == labelling_step(study.protocol):
        # Whether a field can still be added would tell of the other reading.
        raise Refusal(f"{fruit.code} already has its {step.label.lower()} recorded.", field="fruit")
    action = ledger.append(study, {fruit: [draft, *along]}, summary=summary, reason=new.reason)
    return Done(action=action, summary=summary)


def withdraw(call: Call, slug: str, remark: Remark) -> Done:
    return _remark(call, slug, remark, Kind.WITHDRAWN, "Withdrew")


def note(call: Call, slug: str, remark: Remark) -> Done:
    return _remark(call, slug, remark, Kind.NOTED, "Added a note to")


def _remark(call: Call, slug: str, remark: Remark, kind: Kind, verb: str) -> Done:
    study = open_study(call, slug, Role.TECHNICIAN)
    draft = Draft(kind, at=ledger.stated_time(study, remark.at))
    fruit = finding.lock_selection(study, remark)
    return apply_to_all(study, fruit, draft, f"{verb} {name_all(fruit)}", remark.reason)


def recordable(protocol: Protocol, *, blind: bool = False) -> list[Record]:
    """Fruit that were only numbered get their registration fields later, as if at a step."""
    sizes = (
        [Record(key="registered", label="Registration", fields=protocol.fields)] if protocol.fields else []
    )
    # A step for some groups only would tell a blind labeller the group.
    return [step for step in (*sizes, *protocol.records) if not (blind and step.only_for)]


def labelling_step(protocol: Protocol) -> Record | None:
    """The step that records the target, if that is a class."""
    target = protocol.measures[protocol.target]
    steps = (
        step for step in protocol.records if target in step.fields and target.type in ("choice", "yes_no")
    )
    return next(steps, None)


def record_draft(
    study: OpenStudy, step: str, fields: Mapping[str, Value], at: datetime | None = None
) -> Draft:
    return Draft(
        Kind.RECORDED, step, {"fields": fields, "by": study.call.actor.name, "blind": study.blind}, at
    )


def apply_to_all(
    study: OpenStudy, fruit: Sequence[Fruit], draft: Draft, summary: str, reason: str | None
) -> Done:
    action = ledger.append(study, {one: [draft] for one in fruit}, summary=summary, reason=reason)
    return Done(action=action, summary=summary)


def name_all(fruit: Sequence[Fruit]) -> str:
    return fruit[0].code if len(fruit) == 1 else plural(len(fruit), "fruit")
