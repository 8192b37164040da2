"""The lab's private PostgreSQL server, kept in its data folder."""

import os
import re
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
from filelock import FileLock, Timeout
from psycopg import pq

from app.runtime.account import Account
from app.runtime.binaries import binaries
from app.runtime.errors import StartupError

HOST = "127.0.0.1"
USER = "fruitlab"
# Long enough for crash recovery, or for another command to finish.
PATIENCE_S = 300
_POLL_S = 0.02
_STAGING_PREFIX = "postgres.new-"
# On the command line, where no edit of the configuration files can weaken them.
_SETTINGS = {
    "listen_addresses": HOST,
    "unix_socket_directories": "",
    "timezone": "UTC",
    "log_timezone": "UTC",
    "jit": "off",
    # For an SSD, and for the lists of a study of a million fruit. Memory is taken only as it is used.
    "random_page_cost": "1.1",
    "shared_buffers": "256MB",
    "work_mem": "32MB",
    "autovacuum_naptime": "10s",
    "fsync": "on",
    "synchronous_commit": "on",
    "full_page_writes": "on",
}


class Cluster:
    def __init__(self, data_dir: Path) -> None:
        self._data_dir = data_dir.resolve()
        self._home = self._data_dir / "postgres"
        self._pid_file = self._home / "data" / "postmaster.pid"
        self._log = self._data_dir / "postgres.log"
        self._port: int | None = None
        self._cleanup = ExitStack()

    @property
    def url(self) -> str:
        """Known from the first `start()` on, and the same after later ones."""
        if self._port is None:
            raise RuntimeError("The cluster has no URL until it is started.")
        return self._url_at(self._port)

    def start(self) -> bool:
        """Return once the server takes connections: True if this call started it, False if it ran already."""
        with self._exclusive():
            try:
                if not self._home.exists():
                    self._create()
                if self._adopt():
                    return False
                self._launch()
            except OSError as error:
                raise StartupError(f"Cannot start the database in {self._data_dir}: {error}.") from error
            return True

    def is_running(self) -> bool:
        return self._postmaster() is not None

    def stop(self) -> None:
        """Roll back open transactions, write a checkpoint, and return when the server is gone."""
        if postmaster := self._postmaster():
            _end([postmaster], "INT")
        self._end_orphans()
        self._cleanup.close()

    @contextmanager
    def _exclusive(self) -> Iterator[None]:
        with ExitStack() as held:
            try:
                self._data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
                lock = FileLock(self._data_dir / "postgres.lock", is_singleton=True)
                held.enter_context(lock.acquire(timeout=PATIENCE_S))
            except Timeout:
                raise StartupError(f"Another command is using {self._data_dir}: wait for it.") from None
            except OSError as error:
                raise StartupError(f"Cannot use {self._data_dir} as the data folder: {error}.") from error
            yield

    def _create(self) -> None:
        for interrupted in self._data_dir.glob(f"{_STAGING_PREFIX}*"):
            shutil.rmtree(interrupted, ignore_errors=True)
        staging = Path(tempfile.mkdtemp(prefix=_STAGING_PREFIX, dir=self._data_dir))
        with open(staging / "password", "x", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(secrets.token_hex(24))
            file.flush()
            os.fsync(file.fileno())
        account = Account.for_folder(staging)
        with (
            binaries(account, major=None, copy_prefix=f"{_name(staging)}-") as programs,
            account.path_to(staging) as (home, descriptors),
        ):
            argv: list[str | Path] = [programs / "initdb", "-D", home / "data", "--pwfile", home / "password"]
            argv += ["-U", USER, "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C", "--data-checksums"]
            initdb = self._spawn(account, argv, descriptors)
            try:
                if initdb.wait() != 0:
                    raise self._failure("create its files")
            finally:
                initdb.terminate()
                initdb.wait()
        staging.rename(self._home)

    def _adopt(self) -> bool:
        """Wait out a server that is starting or stopping, and take its port if it stays."""
        for _ in _patiently("become ready"):
            if not self.is_running():
                return False
            if (port := self._answering_port()) is not None:
                break
        if self._port not in (None, port):
            raise StartupError(f"Another process has restarted the database in {self._data_dir}.")
        self._port = port
        return True

    def _launch(self) -> None:
        self._clear_remains()
        account = Account.for_folder(self._home)
        major = int((self._home / "data" / "PG_VERSION").read_text())
        name = _name(self._home)
        port = self._port or _free_port()
        settings = _SETTINGS | {"port": str(port), "cluster_name": name}
        options = [f"--{setting}={value}" for setting, value in settings.items()]
        with ExitStack() as undo, account.path_to(self._home) as (home, descriptors):
            programs = undo.enter_context(binaries(account, major=major, copy_prefix=f"{name}-"))
            server = self._spawn(account, [programs / "postgres", "-D", home / "data", *options], descriptors)
            undo.callback(server.wait)
            undo.callback(server.terminate)
            for _ in _patiently("start"):
                if server.returncode is not None:
                    raise self._failure("start")
                if self._answering_port() is not None:
                    break
            self._port = port
            self._cleanup = undo.pop_all()

    def _clear_remains(self) -> None:
        """Remove what a killed server leaves, any of which can keep the next one from starting."""
        self._end_orphans()
        self._cleanup.close()
        self._pid_file.unlink(missing_ok=True)
        for copy in Path(tempfile.gettempdir()).glob(f"{_name(self._home)}-*"):
            shutil.rmtree(copy, ignore_errors=True)

    def _end_orphans(self) -> None:
        """A backend in the middle of a query outlives a killed postmaster, and holds the shared memory."""
        if self._pid_file.exists() and not self.is_running():
            name = _name(self._home)
            _end([process for process in psutil.process_iter() if _belongs_to(process, name)], "QUIT")

    def _spawn(
        self, account: Account, argv: Sequence[str | Path], descriptors: Sequence[int]
    ) -> subprocess.Popen[bytes]:
        with suppress(FileNotFoundError):
            self._log.replace(self._log.with_suffix(".previous.log"))
        with self._log.open("ab") as log:
            return account.spawn(argv, output=log, descriptors=descriptors)

    def _failure(self, action: str) -> StartupError:
        cause = re.search(r"(?:FATAL|PANIC|error): +(.*)", self._log.read_text(errors="replace"))
        return StartupError(
            f"PostgreSQL could not {action}: {cause[1] if cause else 'it ended early'} (see {self._log})."
        )

    def _pid_lines(self) -> list[str]:
        try:
            return self._pid_file.read_text(errors="replace").splitlines()
        except (FileNotFoundError, NotADirectoryError):
            return []

    def _postmaster(self) -> psutil.Process | None:
        try:
            process = psutil.Process(int(self._pid_lines()[0]))
        except (IndexError, ValueError, psutil.NoSuchProcess):
            return None
        return process if _belongs_to(process, _name(self._home)) else None

    def _answering_port(self) -> int | None:
        match self._pid_lines():
            case [_, _, _, port, _, _, _, status, *_] if status.strip() == "ready":
                # The file says "ready" for a moment after the server has been told to stop.
                url = f"{self._url_at(int(port))}?connect_timeout=5"
                if pq.PGconn.ping(url.encode()) == pq.Ping.OK:
                    return int(port)
        return None

    def _url_at(self, port: int) -> str:
        password = (self._home / "password").read_text().strip()
        return f"postgresql://{USER}:{password}@{HOST}:{port}/postgres"


@contextmanager
def database_url(data_dir: Path) -> Iterator[str]:
    """The database for a short command: DATABASE_URL, or else the data folder's own server.

    A command that had to start the server makes others wait until it has stopped it again, so that
    nobody comes to rely on a server that is about to go.
    """
    if outside := os.environ.get("DATABASE_URL"):
        yield outside
        return
    cluster = Cluster(data_dir)
    with ExitStack() as held:
        held.enter_context(cluster._exclusive())
        if cluster.start():
            held.callback(cluster.stop)
        else:
            held.close()
        yield cluster.url


def require_lab(data_dir: Path) -> None:
    """For a command that would otherwise make an empty lab out of a mistyped folder."""
    if not (os.environ.get("DATABASE_URL") or (data_dir / "postgres").exists()):
        raise StartupError(f"There is no lab in {data_dir}. Name its folder with --data-dir.")


def _name(home: Path) -> str:
    """Shows in the command line of each of the server's processes. A copy of the folder has another."""
    status = home.stat()
    return f"fruitlab-{status.st_dev:x}-{status.st_ino:x}-db"


def _belongs_to(process: psutil.Process, name: str) -> bool:
    try:
        return process.name().startswith("postgres") and name in " ".join(process.cmdline())
    except psutil.Error:
        return False


def _send(process: psutil.Process, signal_name: str) -> None:
    if sys.platform == "win32":
        # Windows has no signals; PostgreSQL imitates them over a named pipe.
        pg_ctl = Path(process.exe()).with_name("pg_ctl.exe")
        subprocess.run([pg_ctl, "kill", signal_name, str(process.pid)], check=False)
    else:
        process.send_signal(signal.Signals[f"SIG{signal_name}"])


def _end(processes: Sequence[psutil.Process], signal_name: str) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            _send(process, signal_name)
            for _ in _patiently("stop"):
                # In a container with no init process, an orphan stays a zombie for good.
                if not process.is_running() or process.status() == psutil.STATUS_ZOMBIE:
                    break


def _patiently(action: str) -> Iterator[None]:
    deadline = time.monotonic() + PATIENCE_S
    while time.monotonic() < deadline:
        yield
        time.sleep(_POLL_S)
    raise StartupError(f"PostgreSQL did not {action} within {PATIENCE_S} s.")


def _free_port() -> int:
    with socket.create_server((HOST, 0)) as probe:
        return int(probe.getsockname()[1])
