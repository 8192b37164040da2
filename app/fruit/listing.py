"""Lists of fruit: filtered, searched, sorted, and paged by cursor."""

from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Select, case, func, literal_column, select
from sqlalchemy.orm import aliased

from app.core.call import Call
from app.core.errors import Refusal
from app.core.schema import Page
from app.fruit.models import EventRow, Fruit
from app.fruit.schemas import FruitFilter, FruitView
from app.studies.access import Blinded, OpenStudy, open_study

_EQUAL_FILTERS = ("stage", "inside", "next_step", "group", "batch", "tray")
_SORTED_COLUMNS = ("code", "stage", "group", "batch", "grasp_order", "tray", "place", "due_at")
_OPEN_WHEN_BLIND = {"limit", "cursor", "search"}
UNALLOCATED = (Fruit.group.is_(None), Fruit.stage != "withdrawn")
HAS_DEVIATIONS = Fruit.deviations != literal_column("'[]'")


def view_of(study: OpenStudy, fruit: Any) -> FruitView:
    """`fruit` is a `Fruit`, or a row with its columns."""
    if study.blind:
        return FruitView.model_validate(
            dict.fromkeys(study.protocol.measures) | {"id": fruit.id, "code": fruit.code}
        )
    columns = {name: getattr(fruit, name) for name in FruitView.model_fields}
    return FruitView.model_validate(dict.fromkeys(study.protocol.measures) | fruit.fields | columns)


def list_fruit(call: Call, slug: str, wanted: FruitFilter) -> Page[FruitView]:
    study = open_study(call, slug, even_blind=True)
    query = _in_order(study, select(Fruit.__table__).where(*conditions(study, wanted)), wanted)
    rows, following = wanted.cut(call.db.execute(query.limit(wanted.limit + 1)).all(), lambda row: row.id)
    return Page(items=[view_of(study, row) for row in rows], next=following)


def count_fruit(study: OpenStudy, wanted: FruitFilter, *, up_to: int) -> int:
    """Stops at `up_to`, so that a huge study's list stays quick."""
    matching = select(Fruit.id).where(*conditions(study, wanted)).limit(up_to).subquery()
    return study.call.db.execute(select(func.count()).select_from(matching)).scalar_one()


def count_where(study: OpenStudy, *wanted: ColumnElement[bool]) -> int:
    return study.call.db.execute(
        select(func.count()).where(Fruit.study_id == study.row.id, *wanted)
    ).scalar_one()


def attribute_names(study: OpenStudy, *wanted: ColumnElement[bool]) -> list[str]:
    """Of the first thousand such fruit."""
    some = select(Fruit.attributes).where(Fruit.study_id == study.row.id, *wanted).limit(1000).subquery()
    return sorted(study.call.db.scalars(select(func.jsonb_object_keys(some.c.attributes)).distinct()))


def matching_codes(study: OpenStudy, wanted: FruitFilter, *, up_to: int) -> list[str]:
    query = _in_order(study, select(Fruit.code).where(*conditions(study, wanted)), wanted)
    return list(study.call.db.scalars(query.limit(up_to)))


def conditions(study: OpenStudy, wanted: FruitFilter) -> list[ColumnElement[bool]]:
    # A filter or an order would tell a blind labeller as much as the column itself.
    if study.blind and wanted.model_dump(exclude_none=True).keys() - _OPEN_WHEN_BLIND:
        raise Blinded(study.row.slug)
    found = [Fruit.study_id == study.row.id]
    found += [
        getattr(Fruit, name) == value
        for name in _EQUAL_FILTERS
        if (value := getattr(wanted, name)) is not None
    ]
    if wanted.due:
        found.append(due_status(study.call.now()) == wanted.due)
    if wanted.deviating is not None:
        found.append(HAS_DEVIATIONS if wanted.deviating else ~HAS_DEVIATIONS)
    if wanted.action is not None:
        found.append(Fruit.id.in_(select(EventRow.fruit_id).where(EventRow.action_id == wanted.action)))
    if wanted.search:
        found.append(Fruit.code.icontains(wanted.search, autoescape=True))
    return found


def due_status(now: datetime) -> ColumnElement[str]:
    """Of a fruit inside a step: not yet `due` out, `ready` within the window, or `overdue`."""
    return case((Fruit.overdue_at < now, "overdue"), (Fruit.due_at > now, "due"), (Fruit.inside, "ready"))


def _in_order(study: OpenStudy, query: Select[Any], wanted: FruitFilter) -> Select[Any]:
    """The cursor is the id of the last row shown. Blanks come last, and the id breaks ties."""
    if wanted.sort is None:
        return query.where(Fruit.id > (wanted.cursor or 0)).order_by(Fruit.id)
    name, descending = wanted.sort.removeprefix("-"), wanted.sort.startswith("-")
    if name not in _SORTED_COLUMNS and name not in study.protocol.measures:
        known = ", ".join([*_SORTED_COLUMNS, *study.protocol.measures])
        raise Refusal(f"The list can't be sorted by “{name}”. Choose from: {known}.", field="sort")

    def key_of(fruit: type[Fruit]) -> Any:
        return getattr(fruit, name) if name in _SORTED_COLUMNS else fruit.fields[name]

    key = key_of(Fruit)
    if wanted.cursor is not None:
        shown = aliased(Fruit)
        last = select(key_of(shown)).where(shown.id == wanted.cursor, shown.study_id == study.row.id)
        last_key = last.scalar_subquery()
        query = query.where(
            (key < last_key if descending else key > last_key)
            | (key.is_(None) & last_key.is_not(None))
            | (key.is_not_distinct_from(last_key) & (Fruit.id > wanted.cursor))
        )
    return query.order_by((key.desc() if descending else key.asc()).nulls_last(), Fruit.id)
