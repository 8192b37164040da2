"""Runs a whole lab: the database, the web server, the workers, and whatever the lab adds."""

import os
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path

import httpx
from filelock import FileLock, Timeout

from app.accounts import credentials, users
from app.backups.taking import Shelf
from app.core.call import Work
from app.runtime.cluster import Cluster
from app.runtime.disk import DATA_DISK, data_disk
from app.runtime.errors import StartupError
from app.runtime.schema import transaction
from app.runtime.supervisor import Child, Supervisor, require_free_port

_WEB_START_S = 60
_ADDRESS_FILE = "address"


@dataclass(frozen=True)
class Options:
    data_dir: Path
    host: str
    port: int
    workers: int
    backup_dir: Path | None = None

    @property
    def address(self) -> str:
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return f"http://{f'[{host}]' if ':' in host else host}:{self.port}"


@dataclass(frozen=True)
class Opening:
    """What a kind of lab has to say once it is up, and the processes that it adds."""

    lines: list[str]
    children: list[Child] = field(default_factory=list)


def real_lab(work: Work, options: Options) -> Opening:
    if users.lab_has_admin(work):
        return Opening([])
    link = credentials.issue_link(work, None)
    return Opening([f"Make the first admin with this one-time link: {options.address}{link}"])


def serve(options: Options, prepare: Callable[[Work, Options], Opening]) -> None:
    require_free_port(options.host, options.port)
    # The supervisor is left first, so the database outlives the processes that use it.
    with ExitStack() as stack, Supervisor() as supervisor:
        _claim_folder(stack, options)
        url, keep_database_up = _database(stack, options.data_dir)
        env = {"DATABASE_URL": url, DATA_DISK: str(data_disk(options.data_dir) or "")}
        shelf = Shelf.of(options.data_dir, options.backup_dir)
        # Otherwise glibc gives each thread a heap of its own, and each stays as large as it ever was.
        web_env = env | {"MALLOC_ARENA_MAX": "1"}
        with transaction(url, shelf) as work:
            supervisor.start(
                Child("The web server", ["web", "--host", options.host, "--port", str(options.port)], web_env)
            )
            opening = prepare(work, options)
        _wait_for_web(options.address)
        for number in range(1, options.workers + 1):
            supervisor.start(
                Child(f"Worker {number}", ["worker", "--queue", "training"], env, low_priority=True)
            )
        supervisor.start(Child("The predictor", ["worker", "--queue", "verdicts"], env))
        if shelf:
            argv = ["backups", "--data-dir", str(options.data_dir)]
            supervisor.start(Child("The daily backup", argv, env, low_priority=True))
        for child in opening.children:
            supervisor.start(child)
        lines = [
            f"fruitlab is running at {options.address}",
            *opening.lines,
            f"Its data is in {options.data_dir}. Ctrl-C stops it.",
        ]
        print(*lines, sep="\n", flush=True)
        supervisor.watch(keep_database_up)


def last_address(data_dir: Path) -> str:
    """Where this folder's lab was last served, for the links that other commands print."""
    file = data_dir / _ADDRESS_FILE
    return file.read_text("utf-8") if file.exists() else "http://127.0.0.1:8000"


def _claim_folder(stack: ExitStack, options: Options) -> None:
    try:
        options.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        stack.enter_context(FileLock(options.data_dir / "serve.lock", blocking=False))
        (options.data_dir / _ADDRESS_FILE).write_text(options.address, "utf-8")
    except Timeout as error:
        raise StartupError(
            f"The lab in {options.data_dir} is already running, at {last_address(options.data_dir)}."
        ) from error
    except OSError as error:
        raise StartupError(f"Cannot use the data folder {options.data_dir}: {error.strerror}.") from error


def _database(stack: ExitStack, data_dir: Path) -> tuple[str, Callable[[], None] | None]:
    if outside := os.environ.get("DATABASE_URL"):
        return outside, None
    cluster = Cluster(data_dir)
    stack.callback(cluster.stop)
    cluster.start()

    def keep_up() -> None:
        if not cluster.is_running():
            cluster.start()

    return cluster.url, keep_up


def _wait_for_web(address: str) -> None:
    deadline = time.monotonic() + _WEB_START_S
    with httpx.Client(trust_env=False) as client:
        while time.monotonic() < deadline:
            with suppress(httpx.TransportError):
                if client.get(f"{address}/healthz").is_success:
                    return
            time.sleep(0.05)
    raise StartupError(f"The web server did not answer within {_WEB_START_S} s.")
