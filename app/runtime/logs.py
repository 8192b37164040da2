"""Each process's log: JSON lines on disk, and warnings in words on the terminal. A station uses it too."""

import json
import logging
import re
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from datetime import UTC, datetime
from io import TextIOWrapper
from itertools import count
from logging.handlers import RotatingFileHandler
from pathlib import Path
from types import MappingProxyType

from filelock import BaseFileLock, FileLock, Timeout

log = logging.getLogger(__name__)

FOLDER_VARIABLE = "FRUITLAB_LOGS"
FILE_BYTES = 10 * 2**20
OLD_FILES_KEPT = 5
# We log none of these ourselves, but an exception or a library may quote one.
_SECRETS = re.compile(
    r"""
    postgres[\w+]*://\S+
    | (?<![\w-]) (?=[\w-]*[A-Z]) [\w-]{43,}  # a token, session or link, as `new_secret` makes them
    | (?<=password=) \S+
    | (?<=input_value=) .+                   # pydantic quotes its input, which may be a password
    """,
    re.VERBOSE,
)

# The ids of the request or job at hand, which every line carries.
at_hand: ContextVar[Mapping[str, object]] = ContextVar("at_hand", default=MappingProxyType({}))


def to_terminal() -> None:
    handler = logging.StreamHandler()
    handler.setLevel(logging.WARNING)
    handler.setFormatter(_Words())
    logging.basicConfig(handlers=[handler])


def to_disk(folder: Path, process: str) -> None:
    logging.getLogger().addHandler(LogFile(folder, process))
    logging.getLogger("app").setLevel(logging.INFO)
    sys.excepthook = lambda _, error, __: log.critical("The %s process failed.", process, exc_info=error)


@contextmanager
def job(task: str, row_id: int) -> Iterator[None]:
    before, started_s = at_hand.set({"job": task, "row_id": row_id}), time.perf_counter()
    log.info("job started")
    try:
        yield
    finally:
        log.info("job ended", extra={"facts": {"duration_ms": ms_since(started_s)}})
        at_hand.reset(before)


def ms_since(started_s: float) -> float:
    return round((time.perf_counter() - started_s) * 1000, 1)


class LogFile(RotatingFileHandler):
    """Only one process can rotate a file, so each takes the first that no other of its kind holds."""

    def __init__(self, folder: Path, process: str) -> None:
        super().__init__(folder / process, backupCount=OLD_FILES_KEPT, encoding="utf-8", delay=True)
        self.setFormatter(_JsonLine())
        self._folder, self._process = folder, process
        self._claim: BaseFileLock | None = None
        self._has_complained = False

    def _open(self) -> TextIOWrapper:
        if self._claim is None:
            self._folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._folder.mkdir(mode=0o700, exist_ok=True)
            for number in count(1):
                path = self._folder / f"{self._process}-{number}.jsonl"
                claim = FileLock(path.with_name(f".{path.stem}.lock"), blocking=False, thread_local=False)
                with suppress(Timeout):
                    claim.acquire()
                    self._claim, self.baseFilename = claim, str(path)
                    break
        return super()._open()

    def shouldRollover(self, record: logging.LogRecord) -> bool:
        # The inherited one formats each line a second time, and asks the disk about the file twice.
        return self.stream is not None and self.stream.tell() >= FILE_BYTES

    def handleError(self, record: logging.LogRecord) -> None:
        """On a full disk, the inherited one would print a traceback for every request."""
        if not self._has_complained:
            self._has_complained = True
            print(f"fruitlab: Cannot write the log in {self._folder}: {sys.exception()}", file=sys.stderr)


class _JsonLine(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": _without_secrets(record.getMessage()),
            **at_hand.get(),
            **getattr(record, "facts", {}),
        }
        if record.exc_info:
            line["traceback"] = _without_secrets(self.formatException(record.exc_info))
        return json.dumps(line)


class _Words(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        words = [self.formatTime(record, "%Y-%m-%d %H:%M:%S"), record.getMessage().strip()]
        if record.exc_info and (error := record.exc_info[1]):
            words.append(f"{type(error).__name__}: {error}".splitlines()[0])
        words += [f"({name} {value})" for name, value in at_hand.get().items()]
        return _without_secrets(" ".join(words))


def _without_secrets(text: str) -> str:
    return _SECRETS.sub("[hidden]", text)
