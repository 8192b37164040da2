"""Pages of fruit that keep to the members and the order that their list had at its first page.

The cursor notes which transactions had committed by then. A fruit that another has changed since is
filtered and placed by its former row, and shown as it is now.
"""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timedelta
from typing import Annotated, Any

from pydantic import AwareDatetime, Field, StrictBool, StrictInt, StrictStr, TypeAdapter
from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    delete,
    func,
    literal,
    literal_column,
    null,
    select,
    text,
    tuple_,
    union_all,
)
from sqlalchemy.dialects.postgresql import JSONB, distinct_on

from app.core.errors import Refusal
from app.core.schema import Input
from app.core.text import Id
from app.fruit.models import FormerFruit, Fruit, FruitValue
from app.studies.access import OpenStudy

Matching = Callable[[Any, datetime], Sequence[ColumnElement[bool]]]
"""Gives a list's conditions on the columns of `Listed`, at a time."""
_Text = Annotated[StrictStr, Field(pattern=r"^[^\x00]*$")]
_KEY_TYPES: dict[str, TypeAdapter[Any]] = {
    **dict.fromkeys(("code", "stage", "group", "batch"), TypeAdapter(_Text)),
    "grasp_order": TypeAdapter(Id),
    **dict.fromkeys(("tray", "place"), TypeAdapter(_Text)),
    "due_at": TypeAdapter(AwareDatetime),
}
_MOST_SORTED = 5000
_CURSOR_LASTS = timedelta(days=1)
_FORMER_ROWS_LAST = timedelta(days=3)
_SNAPSHOT: tuple[ColumnElement[Any], ...] = (
    literal_column("pg_snapshot_xmax(pg_current_snapshot())::text::bigint").label("from_number"),
    literal_column("ARRAY(SELECT pg_snapshot_xip(pg_current_snapshot())::text::bigint)").label("running"),
)


class _Start(Input):
    at: AwareDatetime
    # The transactions that had not committed.
    from_number: Id
    running: list[Id]


class _Cursor(Input):
    id: Id
    sort: str | None = None
    key: (
        StrictBool | Annotated[StrictInt, Field(gt=-(2**63), lt=2**63)] | float | _Text | AwareDatetime | None
    ) = None
    start: _Start | None = None


def page(
    study: OpenStudy,
    columns: Sequence[Any],
    matching: Matching,
    *,
    limit: int,
    cursor: str | None,
    sort: str | None = None,
) -> tuple[Sequence[Any], str | None]:
    """Rows with the `columns`, among them the id, and the cursor for those that follow."""
    db, now = study.call.db, study.call.now()
    _require_sortable(study, sort)
    last = None if cursor is None else _read(cursor, sort, now)
    conditions = matching(Fruit, now)
    if sort is None and not conditions:
        # No change can move a fruit in this list.
        query = in_id_order(study, select(*columns)).where(Fruit.id > (last.id if last else 0))
        found = db.execute(query.limit(limit + 1)).all()
        return found[:limit], str(found[limit - 1].id) if found[limit:] else None
    if sort is None and last is None:
        # One statement sees one moment, so there are no former rows to mind yet.
        query = select(*columns, *_SNAPSHOT).where(Fruit.study_id == study.row.id, *conditions)
        query = query.where(Fruit.id >= _first_id(study)).order_by(Fruit.id)
        if len(found := db.execute(query.limit(limit + 1)).all()) <= limit:
            return found, None
        return found[:limit], _written(_Cursor(id=found[limit - 1].id, start=_start_of(found[0], now)))
    start = (last and last.start) or _start_of(db.execute(select(*_SNAPSHOT)).one(), now)
    rows: list[Any] = []
    for part in _parts(study, matching, sort, start, last):
        wanted = limit + 1 - len(rows)
        placed = union_all(*(_in_order(query, sort).limit(wanted) for query in part))
        placed_rows = _in_order(placed, sort).limit(wanted).subquery()
        query = select(*columns, placed_rows.c.sort_key, placed_rows.c.tie)
        rows += db.execute(_in_order(query.where(Fruit.id == placed_rows.c.tie), sort))
        if rows[limit:]:
            shown = rows[limit - 1]
            return rows[:limit], _written(_Cursor(id=shown.id, sort=sort, key=shown.sort_key, start=start))
    return rows, None


def in_id_order(study: OpenStudy, query: Select[Any]) -> Select[Any]:
    """With `=`, PostgreSQL may go by the ids alone, through all the fruit of earlier studies."""
    return query.where(Fruit.study_id.between(study.row.id, study.row.id)).order_by(Fruit.study_id, Fruit.id)


def forget_former_rows(connection: Connection) -> None:
    """The old ones, and any that were restored from a server whose transactions had higher numbers."""
    is_foreign = text("replaced_by >= pg_snapshot_xmax(pg_current_snapshot())::text::bigint")
    connection.execute(delete(FormerFruit).where(is_foreign))
    connection.execute(delete(FormerFruit).where(FormerFruit.replaced_at < func.now() - _FORMER_ROWS_LAST))


def _parts(
    study: OpenStudy, matching: Matching, sort: str | None, start: _Start, last: _Cursor | None
) -> Iterator[list[Select[Any, Any]]]:
    """The fruit with a key, and then those without. Each part asks for the unchanged and the changed."""
    is_later = (FormerFruit.replaced_by >= start.from_number) | FormerFruit.replaced_by.in_(start.running)
    since = (FormerFruit.study_id == study.row.id, is_later)
    former = select(FormerFruit).where(*since).ext(distinct_on(FormerFruit.id))
    was = former.order_by(FormerFruit.id, FormerFruit.number).subquery().c
    is_unchanged = Fruit.id.not_in(select(FormerFruit.id).where(*since))
    sources: list[tuple[Any, list[ColumnElement[bool]]]] = [
        (Fruit, [Fruit.study_id == study.row.id, is_unchanged, *matching(Fruit, start.at)]),
        (was, [*matching(was, start.at)]),
    ]
    name, descending = (sort or "").removeprefix("-"), (sort or "").startswith("-")

    def key_of(fruit: Any) -> Any:
        return getattr(fruit, name) if name in _KEY_TYPES else func.sort_key(fruit.fields[name], type_=JSONB)

    def beyond(ours: Any, lasts: Any) -> Any:
        return ours < lasts if descending else ours > lasts

    def with_key(fruit: Any, conditions: list[ColumnElement[bool]]) -> Select[Any, Any]:
        key, tie = key_of(fruit), fruit.id
        if fruit is Fruit and name not in _KEY_TYPES and _are_many(study, conditions):
            key, tie = FruitValue.value, FruitValue.fruit_id
            conditions = [
                *conditions,
                FruitValue.study_id == study.row.id,
                FruitValue.key == name,
                tie == Fruit.id,
            ]
        query = select(key.label("sort_key"), tie.label("tie")).where(*conditions, key.is_not(None))
        return (
            query.where(beyond(tuple_(key, tie), tuple_(literal(last.key, key.type), last.id)))
            if last
            else query
        )

    def without_key(fruit: Any, conditions: list[ColumnElement[bool]]) -> Select[Any, Any]:
        query = select(null().label("sort_key"), fruit.id.label("tie")).where(*conditions)
        query = query.where(key_of(fruit).is_(None)) if sort else query
        if last and last.key is None:
            return query.where(beyond(fruit.id, last.id))
        return query.where(fruit.id >= _first_id(study)) if fruit is Fruit else query

    if sort and not (last and last.key is None):
        yield [with_key(*source) for source in sources]
    if name not in ("code", "stage"):
        yield [without_key(*source) for source in sources]


def _first_id(study: OpenStudy) -> int:
    return study.call.db.scalar(in_id_order(study, select(Fruit.id)).limit(1)) or 0


def _are_many(study: OpenStudy, conditions: list[ColumnElement[bool]]) -> bool:
    """A few fruit are sooner sorted than looked for among all the study's values."""
    return bool(study.call.db.scalar(select(Fruit.id).where(*conditions).offset(_MOST_SORTED).limit(1)))


def _in_order(query: Any, sort: str | None) -> Any:
    return query.order_by(
        text("sort_key DESC, tie DESC" if (sort or "").startswith("-") else "sort_key, tie")
    )


def _require_sortable(study: OpenStudy, sort: str | None) -> None:
    known = [*_KEY_TYPES, *study.protocol.measures]
    if sort and (name := sort.removeprefix("-")) not in known:
        raise Refusal(f"The list can't be sorted by “{name}”. Choose from: {', '.join(known)}.", field="sort")


def _start_of(snapshot: Any, now: datetime) -> _Start:
    return _Start(at=now, from_number=snapshot.from_number, running=snapshot.running)


def _written(cursor: _Cursor) -> str:
    return urlsafe_b64encode(cursor.model_dump_json().encode()).decode().rstrip("=")


def _read(cursor: str, sort: str | None, now: datetime) -> _Cursor:
    try:
        last = (
            _Cursor(id=int(cursor))
            if cursor.isdecimal()
            else _Cursor.model_validate_json(urlsafe_b64decode(cursor + "=="))
        )
        if last.key is not None and (key_type := _KEY_TYPES.get((sort or "").removeprefix("-"))):
            last.key = key_type.validate_python(last.key)
    except ValueError:
        last = None
    if last is None or last.sort != sort:
        raise Refusal("That is not a cursor of this list. Start again at its first page.", field="cursor")
    if last.start and now - last.start.at > _CURSOR_LASTS:
        raise Refusal("That list was begun over a day ago. Start again at its first page.", field="cursor")
    return last
