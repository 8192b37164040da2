"""Takes fruit through the protocol: groups, holds and records."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from app.core.call import Call, Role
from app.core.errors import Refusal
from app.core.text import plural
from app.fruit import finding, ledger
from app.fruit.events import Kind
from app.fruit.ledger import Draft
from app.fruit.models import Fruit
from app.fruit.registering import assignment_data
from app.fruit.schemas import Assignment, Done, Move, NewRecord
from app.protocols.fields import Value, read_values
from app.protocols.schema import step_or_raise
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


def record(call: Call, slug: str, new: NewRecord) -> Done:
    study = open_study(call, slug, Role.TECHNICIAN)
    step = step_or_raise(study.protocol.records, new.step)
    draft = record_draft(
        study, step.key, read_values(step.fields, new.fields), ledger.stated_time(study, new.at)
    )
    fruit = finding.lock_codes(study, [new.fruit])
    return apply_to_all(
        study, fruit, draft, f"Recorded the {step.label.lower()} of {fruit[0].code}", new.reason
    )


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
