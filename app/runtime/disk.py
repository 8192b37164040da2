"""The disk that the database lies on, if it can be watched, and the signs of a full disk."""

import errno
import os
import shutil
from pathlib import Path

from psycopg.errors import DiskFull

# `serve` gives its children the database's URL, and tells them by this that it is not an outside one.
DATA_DISK = "FRUITLAB_DATA_DISK"
DATABASE_DISK_FULL = "The database's disk is full."
# PostgreSQL stops, and can't start again, without room for the next 16 MiB file of its log.
_LEAST_FREE_BYTES = 32 * 2**20


def data_disk(data_dir: Path | None = None) -> Path | None:
    if told := os.environ.get(DATA_DISK):
        return Path(told)
    return None if os.environ.get("DATABASE_URL") else data_dir


def data_disk_is_full() -> bool:
    disk = data_disk()
    return disk is not None and disk.exists() and shutil.disk_usage(disk).free < _LEAST_FREE_BYTES


def lack_of_room(error: BaseException | None) -> str | None:
    """In plain words, if a full disk is behind the error. Libraries wrap it in errors of their own."""
    seen = []
    while error and error not in seen:
        if isinstance(error, DiskFull):
            return DATABASE_DISK_FULL
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            return "The disk that holds the server's temporary folder is full."
        seen.append(error)
        error = error.__cause__ or error.__context__
    return None
