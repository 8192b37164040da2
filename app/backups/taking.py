"""Takes a backup and notes it: on request, each day, and before a migration."""

import errno
import logging
import shutil
import time
import zlib
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from sqlalchemy import Engine, exists, func, insert, inspect, select

from app.accounts.models import User
from app.backups.archive import write_backup
from app.backups.models import BackupTaken
from app.core.call import system_clock
from app.core.database import DATABASE_OUTAGES
from app.runtime.disk import data_disk
from app.runtime.errors import StartupError

log = logging.getLogger(__name__)

EVERY = timedelta(days=1)
_LOOK_EVERY_S = 60
_RETRY_AFTER_S, _OUTAGE_RETRY_AFTER_S = 1800, 3
# PostgreSQL's log alone may grow to this between two checkpoints.
_RESERVE_BYTES = 2**30
_DAYS_KEPT, _WEEKS_KEPT, _UPGRADES_KEPT = 3, 4, 3
_STAMP = "%Y%m%dT%H%M%SZ"
_CHOICE_FILE = "backup-folder"


def back_up(engine: Engine, path: Path, disk: Path | None) -> int:
    """Gives its size. `disk` is any folder on the database's disk, if that is on this machine."""
    noted = {"at": system_clock(), "path": str(path), "shares_disk": False}
    try:
        noted["shares_disk"] = bool(disk and disk.stat().st_dev == path.parent.stat().st_dev)
        if noted["shares_disk"]:
            _require_room(engine, path.parent)
        write_backup(engine, path)
        noted["size_bytes"] = size_bytes = path.stat().st_size
    except OSError as error:
        noted["error"] = cause = f"Cannot write the backup {path}: {error.strerror}."
        raise StartupError(cause) from error
    finally:
        # A lab that has yet to be migrated has no such table.
        if noted.keys() & {"error", "size_bytes"} and inspect(engine).has_table(BackupTaken.__tablename__):
            with engine.begin() as connection:
                connection.execute(insert(BackupTaken), noted)
    return size_bytes


def _require_room(engine: Engine, folder: Path) -> None:
    """A backup must not be what fills the database's disk. It is at most about the database's size."""
    with engine.connect() as connection:
        size_bytes = connection.execute(select(func.pg_database_size(func.current_database()))).scalar_one()
    if (free_bytes := shutil.disk_usage(folder).free) < size_bytes + _RESERVE_BYTES:
        raise OSError(
            errno.ENOSPC,
            f"it could fill the database's disk, which has {free_bytes / 1e6:,.0f} MB free and needs "
            f"{(size_bytes + _RESERVE_BYTES) / 1e6:,.0f}. Make room, or back up to another disk",
        )


@dataclass(frozen=True)
class Shelf:
    """Where a lab's own backups go. Several labs may share a folder, so each has its prefix."""

    folder: Path
    prefix: str
    disk: Path | None

    @classmethod
    def of(cls, data_dir: Path, chosen: Path | None = None) -> "Shelf | None":
        """A chosen folder is remembered. An outside database gets backups only once one is chosen."""
        choice = data_dir / _CHOICE_FILE
        if chosen:
            choice.write_text(str(chosen), "utf-8")
        if not (choice.exists() or data_disk(data_dir)):
            return None
        folder = Path(choice.read_text("utf-8")) if choice.exists() else data_dir / "backups"
        return cls(folder, f"fruitlab-{zlib.crc32(bytes(data_dir)):08x}", data_disk(data_dir))

    def before_migration(self, engine: Engine) -> None:
        self._add(engine, "upgrade")
        for _, path in self._stock("upgrade")[_UPGRADES_KEPT:]:
            path.unlink()

    def if_due(self, engine: Engine, now: datetime) -> None:
        latest = next((at for at, _ in self._stock("daily") if at <= now), None)
        with engine.connect() as connection:
            if (latest and now - latest < EVERY) or not connection.scalar(select(exists().select_from(User))):
                return
        self._add(engine, "daily", now)
        stock = self._stock("daily")
        # The oldest of each week, so that one which is kept for a week stays the same one.
        weekly = {at.isocalendar()[:2]: path for at, path in stock}
        kept = {*(path for _, path in stock[:_DAYS_KEPT]), *list(weekly.values())[:_WEEKS_KEPT]}
        for path in {path for _, path in stock} - kept:
            path.unlink()

    def keep_up(self, engine: Engine) -> None:
        while True:
            try:
                self.if_due(engine, system_clock())
            except (StartupError, OSError) as error:
                log.error("%s", error)
                time.sleep(_RETRY_AFTER_S)
            except DATABASE_OUTAGES:
                log.warning("The database is away, so the backup waits.")
                time.sleep(_OUTAGE_RETRY_AFTER_S)
            else:
                time.sleep(_LOOK_EVERY_S)

    def _add(self, engine: Engine, kind: str, now: datetime | None = None) -> None:
        for interrupted in self.folder.glob(f"{self.prefix}-{kind}-*.part"):
            interrupted.unlink()
        path = self.folder / f"{self.prefix}-{kind}-{now or system_clock():{_STAMP}}.zip"
        # Not its parents: a second disk that is not mounted must not be stood in for by the first.
        with suppress(OSError):
            self.folder.mkdir(mode=0o700, exist_ok=True)
        back_up(engine, path, self.disk)

    def _stock(self, kind: str) -> list[tuple[datetime, Path]]:
        """Newest first."""
        paths = self.folder.glob(f"{self.prefix}-{kind}-{'[0-9]' * 8}T{'[0-9]' * 6}Z.zip")
        stamps = ((path.stem.rpartition("-")[2], path) for path in paths)
        return sorted(
            ((datetime.strptime(stamp, _STAMP).replace(tzinfo=UTC), path) for stamp, path in stamps),
            reverse=True,
        )
