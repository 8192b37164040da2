"""Whether two readers gave the same label, and settling it where they did not."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from pydantic import Field, JsonValue
from sqlalchemy import exists, func, select

from app.core.call import Call, Role
from app.core.errors import Refusal
from app.core.schema import Input, Output
from app.core.text import Code
from app.corrections.schemas import Reason
from app.fruit import finding
from app.fruit.events import Kind
from app.fruit.keeping import Figures, kept
from app.fruit.ledger import Draft
from app.fruit.models import EventRow, Fruit
from app.fruit.schemas import Done
from app.fruit.state import is_disputed
from app.fruit.steps import apply_to_all, labelling_step
from app.protocols.fields import read_values, show_value
from app.studies.access import OpenStudy, open_study


class Reading(Output):
    by: str
    label: str
    blind: bool


class Dispute(Output):
    fruit_id: int
    fruit: str
    readings: list[Reading]


class Agreement(Figures):
    labelled: int
    labelled_blind: int = Field(description="Without those that were changed by a correction, or settled.")
    read_twice: int
    agreed: int
    kappa: float | None
    unsettled: list[Dispute]


class Settlement(Input):
    fruit: Code
    label: JsonValue
    reason: Reason


def agreement(call: Call, slug: str) -> Agreement:
    return kept(open_study(call, slug), _agreement)


def _agreement(study: OpenStudy) -> Agreement:
    step, target = labelling_step(study.protocol), study.protocol.target
    rows: Sequence[Any] = []
    labelled = labelled_blind = 0
    if step:
        readings = Fruit.readings[step.key]
        were_read = (
            Fruit.study_id == study.row.id,
            Fruit.readings.has_key(step.key),
            Fruit.stage != "withdrawn",
        )
        # Whoever corrects or settles a label can see the group.
        as_first_given = exists().where(
            EventRow.fruit_id == Fruit.id,
            EventRow.kind == Kind.RECORDED,
            EventRow.data["fields"][target] == Fruit.fields[target],
        )
        is_blind = readings[0]["blind"].as_boolean() & (func.jsonb_array_length(readings) < 3)
        counts = select(func.count(), func.count().filter(is_blind & as_first_given))
        labelled, labelled_blind = study.call.db.execute(counts.where(*were_read)).one()
        twice = select(Fruit.id, Fruit.code, readings.label("readings")).where(
            func.jsonb_array_length(readings) > 1
        )
        rows = study.call.db.execute(twice.where(*were_read).order_by(Fruit.id)).all()

    def readings_of(row: Any) -> list[Reading]:
        return [
            Reading(by=one["by"], label=show_value(one["fields"].get(target)), blind=one["blind"])
            for one in row.readings[:2]
        ]

    pairs = [(first.label, second.label) for first, second in map(readings_of, rows)]
    return Agreement(
        labelled=labelled,
        labelled_blind=labelled_blind,
        read_twice=len(pairs),
        agreed=sum(first == second for first, second in pairs),
        kappa=cohens_kappa(pairs),
        unsettled=[
            Dispute(fruit_id=row.id, fruit=row.code, readings=readings_of(row))
            for row in rows
            if is_disputed(row.readings, target)
        ],
    )


def settle(call: Call, slug: str, settlement: Settlement) -> Done:
    study = open_study(call, slug, Role.RESEARCHER if call.actor.is_a(Role.RESEARCHER) else Role.TECHNICIAN)
    step, target = labelling_step(study.protocol), study.protocol.target
    if step is None or not (fields := read_values(step.fields, {target: settlement.label})):
        raise Refusal("Choose the label that stands.", field="label")
    fruit = finding.lock_codes(study, [settlement.fruit])
    draft = Draft(Kind.SETTLED, step.key, {"fields": fields, "by": call.actor.name, "blind": False})
    return apply_to_all(study, fruit, draft, f"Settled the label of {fruit[0].code}", settlement.reason)


def cohens_kappa(pairs: Sequence[tuple[str, str]]) -> float | None:
    """Agreement beyond chance. It has no value when both readers only ever gave one label."""
    firsts, seconds = Counter(first for first, _ in pairs), Counter(second for _, second in pairs)
    by_chance = sum(count * seconds[label] for label, count in firsts.items())
    observed = sum(first == second for first, second in pairs) * len(pairs)
    return (observed - by_chance) / (len(pairs) ** 2 - by_chance) if by_chance < len(pairs) ** 2 else None
