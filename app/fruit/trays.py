"""Where each fruit lies."""

from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import func, select, tuple_

from app.core.call import Call, Role
from app.core.errors import Refusal
from app.core.schema import Page
from app.core.text import some_of
from app.fruit import finding, ledger
from app.fruit.events import Kind
from app.fruit.ledger import Draft
from app.fruit.models import IS_ON_A_TRAY_IN_USE, Fruit
from app.fruit.numbering import next_names
from app.fruit.schemas import Done, Placement, TrayFilter, TrayView
from app.fruit.steps import name_all
from app.studies.access import OpenStudy, open_study


def place(call: Call, slug: str, placement: Placement) -> Done:
    study = open_study(call, slug, Role.TECHNICIAN)
    at = ledger.stated_time(study, placement.at)
    finding.take_turn(study)
    fruit = finding.lock_selection(study, placement)
    if placement.onto and placement.per_tray:
        raise Refusal("Either name one tray, or give the number of fruit on each new tray.", field="per_tray")
    if placement.per_tray:
        slots = _on_new_trays(study, fruit, placement.per_tray)
    elif placement.onto:
        slots = _on_tray(study, fruit, placement.onto)
    elif placement.place:
        slots = {}
    else:
        raise Refusal("Name a tray or a place.", field="onto")
    where = {"place": placement.place} if placement.place else {}
    drafts = {one: [Draft(Kind.PLACED, data=slots.get(one, {}) | where, at=at)] for one in fruit}
    trays = list(dict.fromkeys(str(slot["tray"]) for slot in slots.values()))
    summary = f"Put {name_all(fruit)}" + (
        f" on tray{'s' * (len(trays) > 1)} {some_of(trays)}" if trays else ""
    )
    summary += f" at {placement.place}" if placement.place else ""
    return Done(
        action=ledger.append(study, drafts, summary=summary, reason=placement.reason), summary=summary
    )


def list_trays(call: Call, slug: str, wanted: TrayFilter) -> Page[TrayView]:
    study = open_study(call, slug)
    columns = {
        "groups": Fruit.group,
        "stages": Fruit.stage,
        "places": Fruit.place,
        "next_steps": Fruit.next_step,
    }
    query = (
        select(
            Fruit.tray.label("name"),
            func.count().label("count"),
            *(
                func.array_remove(func.array_agg(column.distinct()), None).label(name)
                for name, column in columns.items()
            ),
        )
        .where(Fruit.study_id == study.row.id, IS_ON_A_TRAY_IN_USE)
        .group_by(func.length(Fruit.tray), Fruit.tray)
        .order_by(func.length(Fruit.tray), Fruit.tray)
    )
    if wanted.cursor:
        query = query.where(tuple_(func.length(Fruit.tray), Fruit.tray) > (len(wanted.cursor), wanted.cursor))
    rows, following = wanted.cut(call.db.execute(query.limit(wanted.limit + 1)).all(), lambda row: row.name)
    trays = [TrayView.model_validate(row._asdict()) for row in rows]
    for tray in trays:
        for keys in (tray.stages, tray.next_steps):
            keys.sort(key=lambda key: study.protocol.order.get(key, -1))
    return Page(items=trays, next=following)


def _on_tray(study: OpenStudy, fruit: Sequence[Fruit], tray: str) -> dict[Fruit, dict[str, object]]:
    """Newcomers go behind the fruit that are on it."""
    last = select(func.max(Fruit.slot)).where(Fruit.study_id == study.row.id, Fruit.tray == tray)
    slot = study.call.db.scalar(last) or 0
    return {
        one: {"tray": tray, "slot": one.slot if one.tray == tray else (slot := slot + 1)} for one in fruit
    }


def _on_new_trays(study: OpenStudy, fruit: Sequence[Fruit], per_tray: int) -> dict[Fruit, dict[str, object]]:
    """A tray travels as one, so it holds one group of one batch."""
    alike = defaultdict(list)
    for one in fruit:
        alike[one.batch, one.group].append(one)
    loads = [
        lot[start : start + per_tray] for lot in alike.values() for start in range(0, len(lot), per_tray)
    ]
    names = next_names(study, Fruit.tray, "T", len(loads), digits=1)
    return {
        one: {"tray": name, "slot": slot}
        for name, load in zip(names, loads, strict=True)
        for slot, one in enumerate(load, 1)
    }
