"""The engine, the base of all tables, and writes of many rows at once."""

import math
import time
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from itertools import islice
from typing import Any, ClassVar, cast

import orjson
import psycopg
from psycopg.rows import namedtuple_row
from sqlalchemy import (
    ARRAY,
    BigInteger,
    DateTime,
    Engine,
    MetaData,
    Row,
    Text,
    TextClause,
    create_engine,
    event,
    make_url,
    text,
)
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.exc import InvalidatePoolError, OperationalError
from sqlalchemy.orm import DeclarativeBase, Session
from sqlalchemy.pool import ConnectionPoolEntry

JsonObject = dict[str, Any]
ROWS_PER_STATEMENT = 2000
_TRUSTED_S = 1
# Blobs are read past SQLAlchemy, and so raise the driver's own error.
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
    """Named rows, straight from the driver. For a small query, SQLAlchemy would take most of the time."""
    with driver_connection(db).cursor(row_factory=namedtuple_row) as cursor:
        return cursor.execute(sql.encode(), parameters).fetchall()


def insert_rows(
    db: Session, model: type[Base], rows: Sequence[Mapping[str, Any]], *, then: str = ""
) -> list[Row[Any]]:
    """`then` ends the statement, and may hold ON CONFLICT and RETURNING."""
    return _write_rows(
        db, model, rows, "INSERT INTO {table} ({columns}) SELECT {columns} FROM {rows} " + then
    )


def update_rows(db: Session, model: type[Base], rows: Sequence[Mapping[str, Any]]) -> None:
    _write_rows(
        db, model, rows, "UPDATE {table} SET ({columns}) = ({new}) FROM {rows} WHERE {table}.id = new.id"
    )


def _write_rows(
    db: Session, model: type[Base], rows: Sequence[Mapping[str, Any]], sql: str
) -> list[Row[Any]]:
    # The rows travel as one JSON parameter: binding each cell costs ten times as much.
    if not rows:
        return []
    statement = _statement(sql, model.__tablename__, tuple(rows[0]))
    returned: list[Row[Any]] = []
    remaining = iter(rows)
    while batch := list(islice(remaining, ROWS_PER_STATEMENT)):
        if len(batch) == ROWS_PER_STATEMENT:
            # A foreign key's check that was planned for a tiny table would read all of it for each row.
            db.execute(text("DISCARD PLANS"))
        result = db.connection().execute(statement, {"rows": to_json(batch)})
        if result.returns_rows:
            returned += result.all()
    return returned


@lru_cache
def _statement(sql: str, table: str, columns: tuple[str, ...]) -> TextClause:
    return text(
        sql.format(
            table=table,
            columns=", ".join(f'"{name}"' for name in columns),
            new=", ".join(f'new."{name}"' for name in columns),
            rows=f"jsonb_populate_recordset(NULL::{table}, CAST(:rows AS jsonb)) AS new",
        )
    )
