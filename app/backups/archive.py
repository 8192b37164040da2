"""The backup file: a zip of each table in PostgreSQL's binary COPY format, and a manifest.

pg_dump would have to match the server's version, and its output may not load into an older one.
"""

import hashlib
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, Any

from alembic.runtime.migration import MigrationContext
from psycopg import sql
from pydantic import BaseModel, ValidationError
from sqlalchemy import Connection, Engine, MetaData, Table

from app.core.call import system_clock
from app.runtime.errors import StartupError
from devices.station.disk import move_durably

FORMAT = 1
_MANIFEST = "fruitlab-backup.json"
# Jobs are queued anew from their rows. The others are a cache, or mean nothing on another server.
_LEFT_OUT = ("alembic_version", "procrastinate_", "image_features", "backup_taken", "former_fruit")
# Signals and pictures hardly shrink, and are most of a lab.
_BULKY = ("blob_part", "upload", "waiting_file")
_PIECE_BYTES = 2**20


class SavedTable(BaseModel):
    columns: list[str]
    rows: int
    sha256: str


class Manifest(BaseModel):
    format: int
    fruitlab: str
    revision: str
    taken_at: datetime
    tables: dict[str, SavedTable]


def lab_tables(connection: Connection) -> list[Table]:
    """As the database has them, which may be older than the models. Each comes after those it refers to."""
    found = MetaData()
    found.reflect(connection, only=lambda name, _: not name.startswith(_LEFT_OUT))
    return found.sorted_tables


def write_backup(engine: Engine, path: Path) -> Manifest:
    """Of one moment, while others write. The file appears only once it is whole."""
    if path.exists() and path.stat().st_size and not _is_backup(path):
        raise StartupError(f"{path} exists, and is not a backup. Choose another name.")
    with engine.connect().execution_options(isolation_level="REPEATABLE READ") as connection:
        if (revision := MigrationContext.configure(connection).get_current_revision()) is None:
            raise StartupError("This database holds no lab.")
        with _appearing(path) as file, zipfile.ZipFile(file, "w", compresslevel=1) as archive:
            taken_at, tables = system_clock(), lab_tables(connection)
            saved = {table.name: _save(connection, table, archive) for table in tables}
            manifest = Manifest(
                format=FORMAT,
                fruitlab=version("fruitlab"),
                revision=revision,
                taken_at=taken_at,
                tables=saved,
            )
            archive.writestr(_MANIFEST, manifest.model_dump_json(indent=1))
    return manifest


@contextmanager
def open_backup(path: Path) -> Iterator[tuple[zipfile.ZipFile, Manifest]]:
    try:
        archive = zipfile.ZipFile(path)
        manifest = Manifest.model_validate_json(archive.read(_MANIFEST))
    except OSError as error:
        raise StartupError(f"Cannot read {path}: {error.strerror}.") from error
    except (zipfile.BadZipFile, KeyError, ValidationError) as error:
        raise StartupError(f"{path} is not a whole fruitlab backup.") from error
    with archive:
        if manifest.format > FORMAT:
            raise StartupError(
                f"{path} is from fruitlab {manifest.fruitlab}, which is newer. Upgrade fruitlab."
            )
        yield archive, manifest


def load(connection: Connection, archive: zipfile.ZipFile, name: str, saved: SavedTable) -> None:
    digest = hashlib.sha256()
    with _cursor(connection) as cursor:
        with (
            cursor.copy(_copy(name, saved.columns, "FROM STDIN")) as copy,
            archive.open(f"{name}.copy") as member,
        ):
            while piece := member.read(_PIECE_BYTES):
                digest.update(piece)
                copy.write(piece)
        if (digest.hexdigest(), cursor.rowcount) != (saved.sha256, saved.rows):
            raise zipfile.BadZipFile(f"the table {name} differs from what was saved")


def _save(connection: Connection, table: Table, archive: zipfile.ZipFile) -> SavedTable:
    columns, digest = [column.name for column in table.columns if not column.computed], hashlib.sha256()
    archive.compression = zipfile.ZIP_STORED if table.name in _BULKY else zipfile.ZIP_DEFLATED
    with _cursor(connection) as cursor, archive.open(f"{table.name}.copy", "w", force_zip64=True) as member:
        with cursor.copy(_copy(table.name, columns, "TO STDOUT")) as copy:
            for piece in _gathered(copy):
                digest.update(piece)
                member.write(piece)
        return SavedTable(columns=columns, rows=cursor.rowcount, sha256=digest.hexdigest())


def _gathered(rows: Iterator[bytes]) -> Iterator[bytearray]:
    piece = bytearray()
    for row in rows:
        piece += row
        if len(piece) >= _PIECE_BYTES:
            yield piece
            piece = bytearray()
    yield piece


def _copy(table: str, columns: list[str], direction: str) -> sql.Composed:
    names = sql.SQL(", ").join(map(sql.Identifier, columns))
    return sql.SQL("COPY {} ({}) {} (FORMAT binary)").format(sql.Identifier(table), names, sql.SQL(direction))


def _cursor(connection: Connection) -> Any:
    return connection.connection.cursor()


def _is_backup(path: Path) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return _MANIFEST in archive.namelist()


@contextmanager
def _appearing(path: Path) -> Iterator[IO[bytes]]:
    """Only its owner can read it, as it holds the hashes of passwords."""
    file = NamedTemporaryFile(dir=path.parent, prefix=f"{path.name}.", suffix=".part", delete=False)  # noqa: SIM115
    try:
        with file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        move_durably(Path(file.name), path)
    finally:
        Path(file.name).unlink(missing_ok=True)
