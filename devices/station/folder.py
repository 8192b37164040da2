"""The files in a watched folder. They are only ever read."""

import os
import stat
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from devices.port import DeviceError
from devices.station.rig import FolderConfig

_PASSING_STARTS = (".", "~")
_PASSING_ENDS = ("~", ".tmp", ".temp", ".part", ".partial", ".crdownload", ".swp", ".lock", ".lck")
_SYSTEM_NAMES = ("thumbs.db", "desktop.ini")
_HIDDEN_ON_WINDOWS = stat.FILE_ATTRIBUTE_HIDDEN | stat.FILE_ATTRIBUTE_SYSTEM


class Version(NamedTuple):
    """Tells one saving of a file from the next."""

    size: int
    modified_ns: int


class File(NamedTuple):
    path: Path
    version: Version
    appeared_s: float
    """By the wall clock. A copy keeps its original's time of modification, but not this."""


def list_files(config: FolderConfig) -> dict[str, File]:
    """By name. Subfolders and links are left out, as are temporary and hidden files."""
    try:
        paths = [path for path in config.path.iterdir() if _is_wanted(path.name.lower(), config)]
    except OSError as error:
        raise DeviceError(f"The folder {config.path} can't be read: {error.strerror}.") from error
    files = {}
    for path in paths:
        try:
            facts = path.lstat()
        except OSError:
            continue  # Removed since the listing, or locked by its program.
        if stat.S_ISREG(facts.st_mode) and not getattr(facts, "st_file_attributes", 0) & _HIDDEN_ON_WINDOWS:
            # On Linux a name need not be text, and JSON must be.
            name = path.name.encode(errors="backslashreplace").decode()
            files[name] = File(path, _version(facts), max(facts.st_mtime, facts.st_ctime))
    return files


def read_if_unchanged(file: File) -> bytes | None:
    with file.path.open("rb") as stream:
        data = stream.read(file.version.size)
        return data if _version(os.fstat(stream.fileno())) == file.version else None


def _is_wanted(name: str, config: FolderConfig) -> bool:
    is_passing = name.startswith(_PASSING_STARTS) or name.endswith(_PASSING_ENDS) or name in _SYSTEM_NAMES
    return not is_passing and any(fnmatchcase(name, pattern.lower()) for pattern in config.patterns)


def _version(facts: os.stat_result) -> Version:
    return Version(facts.st_size, facts.st_mtime_ns)
