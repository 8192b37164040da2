from collections.abc import Mapping, Sequence
from types import SimpleNamespace
from typing import Any

from app.core.call import Call, Role
from app.core.errors import Problem, Refusal
from app.core.text import plural
from app.fruit import ledger
from app.fruit.events import Kind
from app.fruit.ledger import Draft
from app.fruit.listing import view_of
from app.fruit.models import Fruit
from app.fruit.numbering import next_names
from app.fruit.schemas import Done, FruitView, NewFruit, Numbering
from app.protocols.fields import read_values
from app.protocols.schema import Protocol
from app.studies.access import open_study


def register(call: Call, slug: str, new: NewFruit) -> FruitView:
    study = open_study(call, slug, Role.TECHNICIAN)
    row = ledger.create(study, [plan_for(study.protocol, new)], summary=f"Registered {new.code}").last_row
    assert row
    return view_of(study, SimpleNamespace(**row))


def register_many(call: Call, slug: str, fruit: Sequence[NewFruit]) -> Done:
    study = open_study(call, slug, Role.TECHNICIAN)
    plans, problems = [], []
    for row, new in enumerate(fruit, 1):
        try:
            plans.append(plan_for(study.protocol, new))
        except Refusal as refusal:
            problems += [Problem(problem.field, problem.message, row) for problem in refusal.problems]
    if problems:
        raise Refusal.of(problems)
    summary = f"Registered {plural(len(plans), 'fruit')}"
    return Done(action=ledger.create(study, plans, summary=summary).action_id, summary=summary)


def number_next(call: Call, slug: str, wanted: Numbering) -> Done:
    study = open_study(call, slug, Role.TECHNICIAN)
    codes = next_names(study, Fruit.code, wanted.prefix, wanted.count, digits=3)
    done = register_many(call, slug, [NewFruit(code=code, batch=wanted.batch) for code in codes])
    return Done(
        action=done.action, summary=f"{done.summary}: {' to '.join(dict.fromkeys((codes[0], codes[-1])))}"
    )


def plan_for(protocol: Protocol, new: NewFruit) -> list[Draft]:
    fields = registration_fields(protocol, new.model_extra or {})
    plan = [Draft(Kind.REGISTERED, data={"code": new.code, "fields": fields, "attributes": new.attributes})]
    if assigned := assignment_data(protocol, new.group, new.batch):
        plan.append(Draft(Kind.ASSIGNED, data=assigned))
    return plan


def registration_fields(protocol: Protocol, given: Mapping[str, object]) -> dict[str, Any]:
    fields = read_values(protocol.fields, given)
    if missing := [one for one in protocol.inputs if one.required and one.key not in fields]:
        raise Refusal.of([Problem(measure.key, f"{measure.label} is needed.") for measure in missing])
    return fields


def assignment_data(protocol: Protocol, group: str | None, batch: str | None) -> dict[str, str]:
    data = {"group": protocol.group_or_raise(group)} if group else {}
    return data | ({"batch": batch} if batch else {})
