"""Connects to a lab's database, and brings its tables up to date."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.resources import files

import psycopg
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, Engine, func, select
from sqlalchemy.exc import ArgumentError, DBAPIError
from sqlalchemy.orm import Session

from app.backups.taking import Shelf
from app.core.call import Work, system_clock
from app.core.database import connect
from app.fruit.paging import forget_former_rows
from app.runtime.errors import StartupError


def alembic_config(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(files("migrations")).replace("%", "%%"))
    return config


@contextmanager
def connected(url: str) -> Iterator[Engine]:
    """To the database as it is. Its failures get plain words."""
    try:
        engine = connect(url)
    except (ArgumentError, ValueError) as error:
        raise StartupError(
            "DATABASE_URL must look like postgresql://user:password@host:5432/name."
        ) from error
    try:
        yield engine
    except (DBAPIError, psycopg.OperationalError) as error:
        cause = " ".join(str(getattr(error, "orig", error)).splitlines()[0].split())
        raise StartupError(f"Cannot use the database at {engine.url.host}: {cause}") from error
    finally:
        engine.dispose()


def migrated(url: str, shelf: Shelf | None = None) -> Engine:
    """With a shelf, tables that must change are backed up first, and stay as they are if that fails."""
    with connected(url) as engine, engine.begin() as connection:
        if (current := locked_revision(connection)) != known_revisions()[0]:
            if current and shelf:
                shelf.before_migration(engine)
            command.upgrade(alembic_config(connection), "head")
        forget_former_rows(connection)
    return engine


@contextmanager
def transaction(url: str, shelf: Shelf | None = None) -> Iterator[Work]:
    """A command's one transaction."""
    engine = migrated(url, shelf)
    try:
        with Session(engine) as db, db.begin():
            yield Work(db, system_clock)
    finally:
        engine.dispose()


@cache
def known_revisions() -> list[str]:
    """Newest first."""
    return [script.revision for script in ScriptDirectory(str(files("migrations"))).walk_revisions()]


def locked_revision(connection: Connection) -> str | None:
    """None for an empty database. No other process migrates it until this transaction ends."""
    # Studies lock by their ids, which start at 1.
    connection.execute(select(func.pg_advisory_xact_lock(0)))
    current = MigrationContext.configure(connection).get_current_revision()
    if current not in (None, *known_revisions()):
        raise StartupError(
            "This database was written by a newer fruitlab, or by another program. Upgrade fruitlab."
        )
    return current
