"""Lists of fruit: filtered, searched, sorted, and paged by cursor."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Select, func, literal_column, select
from sqlalchemy.dialects.postgresql import TSQUERY

from app.core.call import Call
from app.core.schema import Page
from app.fruit import paging
from app.fruit.models import EventRow, Fruit
from app.fruit.schemas import FruitFilter, FruitView
from app.studies.access import Blinded, OpenStudy, open_study

_EQUAL_FILTERS = ("stage", "inside", "next_step", "group", "batch", "tray")
_OPEN_WHEN_BLIND = {"limit", "cursor", "search"}
SORTED_BATCH = "sorted"
"""Of the fruit that were numbered as they came to be sorted. They are no part of the experiment."""
UNGROUPED = (Fruit.group.is_(None), Fruit.stage != "withdrawn")
UNALLOCATED = (*UNGROUPED, Fruit.batch.is_distinct_from(SORTED_BATCH))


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
    rows, following = _page(study, [Fruit.__table__], wanted, wanted.limit)
    return Page(items=[view_of(study, row) for row in rows], next=following)


def count_fruit(study: OpenStudy, wanted: FruitFilter, *, up_to: int) -> int:
    """Stops at `up_to`, so that a huge study's list stays quick."""
    matching = _conditions(study, wanted, Fruit, study.call.now())
    some = select(Fruit.id).where(Fruit.study_id == study.row.id, *matching).limit(up_to).subquery()
    return study.call.db.execute(select(func.count()).select_from(some)).scalar_one()


def count_where(study: OpenStudy, *wanted: ColumnElement[bool]) -> int:
    return study.call.db.execute(
        select(func.count()).where(Fruit.study_id == study.row.id, *wanted)
    ).scalar_one()


def attribute_names(study: OpenStudy, *wanted: ColumnElement[bool]) -> list[str]:
    """Of the first thousand such fruit."""
    some = select(Fruit.attributes).where(Fruit.study_id == study.row.id, *wanted).limit(1000).subquery()
    return sorted(study.call.db.scalars(select(func.jsonb_object_keys(some.c.attributes)).distinct()))


def matching_codes(study: OpenStudy, wanted: FruitFilter, *, up_to: int) -> list[str]:
    return [row.code for row in _page(study, [Fruit.id, Fruit.code], wanted, up_to)[0]]


def due_statuses(fruit: Any, now: datetime) -> dict[str, ColumnElement[bool]]:
    """Of a fruit inside a step: not yet `due` out, `ready` within the window, or `overdue`."""
    in_time = fruit.inside & (fruit.overdue_at.is_(None) | (fruit.overdue_at >= now))
    return {
        "overdue": fruit.inside & (fruit.overdue_at < now),
        "due": in_time & (fruit.due_at > now),
        "ready": in_time & (fruit.due_at.is_(None) | (fruit.due_at <= now)),
    }


def _page(
    study: OpenStudy, columns: Sequence[Any], wanted: FruitFilter, limit: int
) -> tuple[Sequence[Any], str | None]:
    # A sheet is often sorted by group, so the order of registration would be a hint.
    sort = "code" if study.blind else wanted.sort
    first = _first_match(study, wanted.search) if wanted.search and not (sort or wanted.cursor) else None

    def matching(fruit: Any, now: datetime) -> list[ColumnElement[bool]]:
        return _conditions(study, wanted, fruit, now) + ([fruit.id >= first] if first else [])

    return paging.page(study, columns, matching, limit=limit, cursor=wanted.cursor, sort=sort)


def _conditions(
    study: OpenStudy, wanted: FruitFilter, fruit: Any, now: datetime
) -> list[ColumnElement[bool]]:
    # A filter or an order would tell a blind labeller as much as the column itself.
    if study.blind and wanted.model_dump(exclude_none=True).keys() - _OPEN_WHEN_BLIND:
        raise Blinded(study.row.slug)
    found = [
        getattr(fruit, name) == value
        for name in _EQUAL_FILTERS
        if (value := getattr(wanted, name)) is not None
    ]
    if wanted.due:
        found.append(due_statuses(fruit, now)[wanted.due])
    if wanted.deviating is not None:
        has_none = fruit.deviations == literal_column("'[]'")
        found.append(~has_none if wanted.deviating else has_none)
    if wanted.action is not None:
        touched = select(EventRow.fruit_id).where(EventRow.action_id == wanted.action)
        # Unless told where they start, PostgreSQL reads all earlier fruit's events on its way to them.
        first = _least(touched)
        found += [fruit.id >= first, fruit.id.in_(touched.where(EventRow.fruit_id >= first))]
    if wanted.search:
        found.append(fruit.code.icontains(wanted.search, autoescape=True))
        found += [_has_trigrams_of(wanted.search)] if fruit is Fruit else []
    return found


def _first_match(study: OpenStudy, search: str) -> int | None:
    """If it is late. For many matches, PostgreSQL reads the study from its start, wherever they begin."""
    early = paging.in_id_order(study, select(Fruit.code)).limit(1000).subquery()
    if study.call.db.scalar(select(early).where(early.c.code.icontains(search, autoescape=True)).limit(1)):
        return None
    matches = select(Fruit.id).where(Fruit.study_id == study.row.id, _has_trigrams_of(search))
    return study.call.db.scalar(select(_least(matches)).limit(1))


def _least(ids: Select[int]) -> ColumnElement[int]:
    # Adding 0 keeps PostgreSQL from going through all ids in order until one fits.
    return select(func.min(ids.subquery().c[0] + 0)).scalar_subquery()


def _has_trigrams_of(search: str) -> ColumnElement[bool]:
    """A code's trigrams start at each of its characters, so a shorter search is the start of one."""
    parts = (search[start : start + 3] for start in range(max(1, len(search) - 2)))
    quoted = (part.replace("\\", "\\\\").replace("'", "''") for part in parts)
    query = " & ".join(f"'{part}'" for part in quoted) + (":*" if len(search) < 3 else "")
    return func.trigrams(func.lower(Fruit.code)).bool_op("@@")(func.lower(query).cast(TSQUERY))
