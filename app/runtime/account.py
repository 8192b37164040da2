"""Runs PostgreSQL's programs, which refuse to run as root, under another account."""

import ctypes
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from app.runtime.errors import StartupError

_PR_SET_PDEATHSIG = 1


@dataclass(frozen=True)
class Account:
    """With no ids, it is the account of this process."""

    uid: int | None = None
    gid: int | None = None

    @classmethod
    def for_folder(cls, folder: Path) -> "Account":
        """For root: the folder's owner. A folder of root's own is given to `postgres` or `nobody`."""
        if sys.platform == "win32" or os.geteuid() != 0:
            return cls()
        import pwd

        status = folder.stat()
        if status.st_uid != 0:
            return cls(status.st_uid, status.st_gid)
        for name in ("postgres", "nobody"):
            with suppress(KeyError):
                entry = pwd.getpwnam(name)
                account = cls(entry.pw_uid, entry.pw_gid)
                account.own(folder)
                return account
        raise StartupError("PostgreSQL will not run as root, and there is no account postgres or nobody.")

    def own(self, folder: Path) -> None:
        if sys.platform != "win32" and self.uid is not None and self.gid is not None:
            # The folder goes last: its owner is the sign that the rest is done.
            for path in [*folder.rglob("*"), folder]:
                os.chown(path, self.uid, self.gid, follow_symlinks=False)

    @contextmanager
    def path_to(self, folder: Path) -> Iterator[tuple[Path, list[int]]]:
        """A path by which this account's programs reach `folder`, and the descriptors to pass them.

        An inherited descriptor leads past parents such as /root, whose modes are not ours to change.
        """
        if self.uid is None or sys.platform != "linux":
            yield folder, []
            return
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            yield Path(f"/proc/self/fd/{descriptor}"), [descriptor]
        finally:
            os.close(descriptor)

    def spawn(
        self, argv: Sequence[str | Path], *, output: IO[bytes] | int, descriptors: Sequence[int] = ()
    ) -> subprocess.Popen[bytes]:
        """Start a program out of reach of the terminal's Ctrl-C. On Linux it ends when this process does."""
        started: Future[subprocess.Popen[bytes]] = Future()
        settings = {name: value for name, value in os.environ.items() if not name.startswith("PG")}

        # The kernel ties the parent-death signal to the starting thread, so each program gets a
        # thread that lives exactly as long as it does.
        def keep() -> None:
            try:
                process = subprocess.Popen(
                    argv,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=subprocess.STDOUT,
                    cwd=Path(argv[0]).anchor,
                    env=settings | {"LC_ALL": "C"},
                    pass_fds=descriptors,
                    user=self.uid,
                    group=self.gid,
                    extra_groups=None if self.uid is None else [],
                    **_detached(),
                )
            except Exception as error:
                started.set_exception(error)
            else:
                started.set_result(process)
                process.wait()

        threading.Thread(target=keep, name=Path(argv[0]).name, daemon=True).start()
        return started.result()


def _detached() -> dict[str, Any]:
    if sys.platform == "win32":
        return {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
    if sys.platform != "linux":
        return {"start_new_session": True}
    prctl = ctypes.CDLL(None).prctl
    # SIGINT is PostgreSQL's fast shutdown. Popen calls this after it changes user, which would clear it.
    return {"start_new_session": True, "preexec_fn": lambda: prctl(_PR_SET_PDEATHSIG, int(signal.SIGINT))}
