"""Connects to a lab's database, and brings its tables up to date."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, Engine, func, select
from sqlalchemy.exc import ArgumentError, DBAPIError
from sqlalchemy.orm import Session

from app.core.call import Work, system_clock
from app.core.database import connect
from app.fruit.paging import forget_former_rows
from app.runtime.errors import StartupError


def alembic_config(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(files("migrations")).replace("%", "%%"))
    return config


def migrated(url: str) -> Engine:
    try:
        engine = connect(url)
    except (ArgumentError, ValueError) as error:
        raise StartupError(
            "DATABASE_URL must look like postgresql://user:password@host:5432/name."
        ) from error
    try:
        with engine.begin() as connection:
            # Several processes may start at once. Studies lock by their ids, which start at 1.
            connection.execute(select(func.pg_advisory_xact_lock(0)))
            _upgrade(connection)
            forget_former_rows(connection)
    except DBAPIError as error:
        cause = " ".join(str(error.orig).splitlines()[0].split())
        raise StartupError(f"Cannot use the database at {engine.url.host}: {cause}") from error
    return engine


@contextmanager
def transaction(url: str) -> Iterator[Work]:
    """A command's one transaction."""
    engine = migrated(url)
    try:
        with Session(engine) as db, db.begin():
            yield Work(db, system_clock)
    finally:
        engine.dispose()


def _upgrade(connection: Connection) -> None:
    config = alembic_config(connection)
    known = [script.revision for script in ScriptDirectory.from_config(config).walk_revisions()]
    current = MigrationContext.configure(connection).get_current_revision()
    if current not in (None, *known):
        raise StartupError(
            "This database was written by a newer fruitlab, or by another program. Upgrade fruitlab."
        )
    if current != known[0]:
        command.upgrade(config, "head")
