"""The state folder: one process at a time, and writes that survive a power cut."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from devices.station.errors import StationError


class StateInUseError(StationError):
    pass


@contextmanager
def exclusive_use(state_dir: Path) -> Iterator[None]:
    state_dir.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(state_dir / "station.lock").acquire(blocking=False)
    except Timeout as error:
        raise StateInUseError(f"Another station is already running from {state_dir}.") from error
    with held:
        yield


def write_durably(path: Path, content: bytes) -> None:
    """The file appears whole or not at all."""
    draft = path.with_name(f"{path.name}.draft")
    with draft.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    move_durably(draft, path)


def move_durably(source: Path, target: Path) -> None:
    source.replace(target)
    # Windows can't open a folder to flush it.
    if sys.platform != "win32":
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
