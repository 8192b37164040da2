"""The engine, the base of all tables, and writes of many rows at once."""

import math
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from itertools import islice
from typing import Any, ClassVar, TypeVar, cast

import orjson
import psycopg
from psycopg.rows import namedtuple_row
from sqlalchemy import (
    ARRAY,
    BigInteger,
    ColumnElement,
    DateTime,
    Engine,
    MetaData,
    Text,
    any_,
    create_engine,
    event,
    literal,
    make_url,
)
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.exc import InvalidatePoolError, OperationalError
from sqlalchemy.orm import DeclarativeBase, Mapped, Session
from sqlalchemy.pool import ConnectionPoolEntry

JsonObject = dict[str, Any]
Item = TypeVar("Item")
ROWS_PER_STATEMENT = 2000
INSERT_ROWS = (
    "INSERT INTO {table} ({columns}) SELECT {columns} FROM jsonb_populate_recordset(NULL::{table}, %(rows)s)"
)
# A join with the rows would read all of a table that holds up to some thousands.
UPDATE_ROWS = """
    UPDATE {table} SET ({columns}) = (
        SELECT {columns} FROM jsonb_populate_record(NULL::{table}, %(rows)s::jsonb -> {table}.id::text)
    ) WHERE id = ANY(ARRAY(SELECT jsonb_object_keys(%(rows)s::jsonb)::bigint))
"""
_TRUSTED_S = 1
# Some statements go past SQLAlchemy, and so raise the driver's own error.
DATABASE_OUTAGES = (OperationalError, psycopg.OperationalError)


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "%(table_name)s_pk",
            "uq": "%(table_name)s_%(column_0_N_name)s_unique",
            "ck": "%(table_name)s_%(constraint_name)s",
            "fk": "%(table_name)s_%(column_0_name)s_fk",
            "ix": "%(table_name)s_%(column_0_N_name)s_index",
        }
    )
    type_annotation_map: ClassVar = {
        int: BigInteger,
        str: Text,
        datetime: DateTime(timezone=True),
        list[str]: ARRAY(Text),
        list[int]: ARRAY(BigInteger),
        JsonObject: JSONB(none_as_null=True),
        list[JsonObject]: JSONB,
    }


def to_json(value: object) -> str:
    return orjson.dumps(value).decode()


def libpq_url(url: str) -> str:
    """People also write SQLAlchemy's `postgresql+psycopg://`, which psycopg itself does not read."""
    return make_url(url).set(drivername="postgresql").render_as_string(hide_password=False)


def connect(url: str) -> Engine:
    engine = create_engine(
        make_url(url).set(drivername="postgresql+psycopg"),
        pool_size=10,
        max_overflow=10,
        pool_use_lifo=True,
        hide_parameters=True,
        json_serializer=to_json,
        json_deserializer=orjson.loads,
        connect_args={"connect_timeout": 5, "options": "-c timezone=UTC"},
    )
    event.listen(engine, "checkin", _note_rest)
    event.listen(engine, "checkout", _require_alive)
    return engine


def _note_rest(_: object, pooled: ConnectionPoolEntry) -> None:
    pooled.info["resting_since_s"] = time.monotonic()


def _require_alive(connection: psycopg.Connection[Any], pooled: ConnectionPoolEntry, _: object) -> None:
    """The pool replaces a dead connection. Its own ping would cost a busy one a round trip each time."""
    try:
        # A server that stops says so and then hangs up, which these two reads see without waiting.
        connection.pgconn.consume_input()
        connection.pgconn.consume_input()
        # A machine that restarts, or a network that drops, says nothing.
        if time.monotonic() - pooled.info.get("resting_since_s", math.inf) > _TRUSTED_S:
            connection.autocommit = True
            connection.execute("")
            connection.autocommit = False
    except psycopg.Error as error:
        raise InvalidatePoolError from error


@event.listens_for(Engine, "do_execute")
def _plan_lists_afresh(cursor: psycopg.Cursor[Any], statement: str, parameters: Any, _: object) -> bool:
    """A prepared plan is made for the average study, and would sort all of a large one for each page."""
    if is_list := "LIMIT %(" in statement:
        cursor.execute(statement.encode(), parameters, prepare=False)
    return is_list


def driver_connection(db: Session) -> psycopg.Connection[Any]:
    return cast("psycopg.Connection[Any]", db.connection().connection.driver_connection)


def run_sql(db: Session, sql: str, parameters: Mapping[str, object]) -> list[Any]:
    """Named rows, straight from the driver. For a small query, SQLAlchemy would take most of the time.

    Give a list as `(SELECT %(name)s)`. PostgreSQL plans a query anew each time if it can see the length.
    """
    with driver_connection(db).cursor(row_factory=namedtuple_row) as cursor:
        cursor.execute(sql.encode(), parameters)
        return [] if cursor.rownumber is None else cursor.fetchall()


def take_turn_at(db: Session, what: str) -> None:
    """Waits until any other transaction that has named the same thing has ended."""
    run_sql(db, "SELECT pg_advisory_xact_lock(hashtextextended(%(what)s, 0))", {"what": what})


def has_id_in(column: Mapped[int], ids: Iterable[int]) -> ColumnElement[bool]:
    """Like `in_`, but as one parameter, however many there are."""
    return column == any_(literal(list(ids), ARRAY(BigInteger)))


def batches(items: Iterable[Item]) -> Iterator[list[Item]]:
    remaining = iter(items)
    while batch := list(islice(remaining, ROWS_PER_STATEMENT)):
        yield batch


def insert_rows(db: Session, model: type[Base], rows: Sequence[Mapping[str, Any]], *, then: str = "") -> None:
    """`then` ends the statement, and may hold ON CONFLICT."""
    for batch in batches(rows):
        write_rows(db, model, batch, f"{INSERT_ROWS} {then}", {})


def update_rows(db: Session, model: type[Base], rows: Sequence[Mapping[str, Any]]) -> None:
    for batch in batches(rows):
        write_rows(db, model, batch, UPDATE_ROWS, {})


def write_rows(
    db: Session, model: type[Base], batch: Sequence[Mapping[str, Any]], sql: str, more: Mapping[str, object]
) -> list[Any]:
    """`sql` holds `INSERT_ROWS` or `UPDATE_ROWS`, and may have `more` parameters."""
    if len(batch) == ROWS_PER_STATEMENT:
        # A foreign key's check that was planned for a tiny table would read all of it for each row.
        run_sql(db, "DISCARD PLANS", {})
    # The rows travel as one JSON parameter: binding each cell costs ten times as much.
    rows = {str(row["id"]): row for row in batch} if UPDATE_ROWS in sql else batch
    return run_sql(db, _filled(sql, model.__tablename__, tuple(batch[0])), {"rows": to_json(rows), **more})


@lru_cache
def _filled(sql: str, table: str, columns: tuple[str, ...]) -> str:
    return sql.format(table=table, columns=", ".join(f'"{name}"' for name in columns))
