"""Fills an empty database from a backup, all or nothing."""

import zipfile
import zlib
from pathlib import Path

import psycopg
from alembic import command
from sqlalchemy import Connection, Engine, Table, exists, func, select, update
from sqlalchemy.orm import Session

from app.accounts.models import User
from app.analyses.models import Analysis
from app.backups.archive import Manifest, lab_tables, load, open_backup
from app.backups.verifying import Findings, verify
from app.core.call import system_clock
from app.grasps.models import IS_UNDER_WAY, Grasp
from app.jobs import queue
from app.jobs.attempts import UNFINISHED
from app.jobs.queue import Task
from app.runtime.errors import StartupError
from app.runtime.schema import alembic_config, known_revisions, locked_revision
from app.sorting.models import Arming
from app.stations.models import Station
from app.training.models import Fit

_RESTORED = "The lab was restored from a backup."


def restore(engine: Engine, path: Path) -> tuple[Manifest, Findings]:
    with open_backup(path) as (archive, manifest), Session(engine) as db, db.begin():
        connection = db.connection()
        _prepare(connection, manifest)
        tables = lab_tables(connection)
        try:
            for table in tables:
                # What triggers keep up is in the backup too.
                connection.exec_driver_sql(f'ALTER TABLE "{table.name}" DISABLE TRIGGER USER')
                load(connection, archive, table.name, manifest.tables[table.name])
                connection.exec_driver_sql(f'ALTER TABLE "{table.name}" ENABLE TRIGGER USER')
        except (zipfile.BadZipFile, zlib.error, KeyError, psycopg.DataError, psycopg.IntegrityError) as error:
            raise StartupError(f"{path} is damaged, and nothing was restored: {error}") from error
        for table in tables:
            _resume_numbering(connection, table)
        command.upgrade(alembic_config(connection), "head")
        connection.exec_driver_sql("ANALYZE")
        _call_off_orders(db)
        _queue_unfinished(db)
        return manifest, verify(db)


def _prepare(connection: Connection, manifest: Manifest) -> None:
    """Gives the database the tables that the backup was taken from, without a row."""
    if manifest.revision not in known_revisions():
        raise StartupError(
            f"This backup is from fruitlab {manifest.fruitlab}, which is newer. Upgrade fruitlab."
        )
    current = locked_revision(connection)
    if current and connection.scalar(select(exists().select_from(User))):
        raise StartupError("This lab is not empty. Restore into a new --data-dir, or a new database.")
    if current and current > manifest.revision:
        raise StartupError(
            "This backup is older than this lab's tables. Restore into a new --data-dir, or a new database."
        )
    command.upgrade(alembic_config(connection), manifest.revision)
    # A lab that was only started has the link for its first admin.
    connection.exec_driver_sql("DELETE FROM credential")


def _resume_numbering(connection: Connection, table: Table) -> None:
    if (column := table.autoincrement_column) is not None:
        sequence = func.pg_get_serial_sequence(f'"{table.name}"', column.name)
        connection.execute(select(func.setval(sequence, func.coalesce(func.max(column), 0) + 1, False)))


def _call_off_orders(db: Session) -> None:
    """Whoever gave them may be long gone, and someone else's hand may be in the gripper."""
    under_way = update(Grasp).where(IS_UNDER_WAY)
    db.execute(under_way.where(Grasp.status == "requested").values(status="cancelled", detail=_RESTORED))
    db.execute(under_way.values(status="unknown", detail=_RESTORED))
    db.execute(update(Station).values(command=None, seen_at=None, stopped_at=system_clock()))
    db.execute(update(Arming).where(Arming.ended.is_(None)).values(ended=_RESTORED))


def _queue_unfinished(db: Session) -> None:
    for task, job in ((Task.FIT, Fit), (Task.ANALYSE, Analysis)):
        if ids := db.scalars(select(job.id).where(job.status.in_(UNFINISHED)).order_by(job.id)).all():
            queue.defer(db, task, ids)
