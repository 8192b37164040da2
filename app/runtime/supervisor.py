"""Starts the lab's processes, restarts those that die, and takes them along when it ends."""

import logging
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from types import FrameType, TracebackType
from typing import Self

from app.runtime.child import GRACE_S
from app.runtime.errors import StartupError

log = logging.getLogger(__name__)

_TICK_S = 0.2
_FIRST_DELAY_S = 0.25
_LONGEST_DELAY_S = 8.0
_STABLE_AFTER_S = 10.0
_LOW_PRIORITY_NICENESS = 10


@dataclass(frozen=True)
class Child:
    """`argv` are arguments to the fruitlab command line, and `env` is added to our own environment."""

    name: str
    argv: list[str]
    env: Mapping[str, str] = field(default_factory=dict)
    low_priority: bool = False


class Backoff:
    """Doubles the wait after each failure, and starts afresh once a try has lasted."""

    def __init__(self) -> None:
        self.retry_at = float("-inf")
        self._delay_s = _FIRST_DELAY_S

    def failed(self, now: float) -> None:
        lasted = now - self.retry_at > _STABLE_AFTER_S
        self._delay_s = _FIRST_DELAY_S if lasted else min(2 * self._delay_s, _LONGEST_DELAY_S)
        self.retry_at = now + self._delay_s


@dataclass
class _Slot:
    child: Child
    process: subprocess.Popen[bytes] | None = None
    backoff: Backoff = field(default_factory=Backoff)


class Supervisor:
    """A context manager for the main thread.

    Inside it, the first SIGINT, SIGTERM or SIGHUP makes `watch` return or, if it comes earlier, leaves
    the block by a KeyboardInterrupt that goes no further. Later signals are ignored until the
    children are gone.
    """

    def __init__(self, *, module: str = "app.runtime.child", grace_s: float = GRACE_S) -> None:
        self._module = module
        self._grace_s = grace_s
        self._slots: list[_Slot] = []
        self._handlers = ExitStack()
        self._stopping = False
        self._spawning = False

    def __enter__(self) -> Self:
        numbers = [signal.SIGINT, signal.SIGTERM]
        # nohup asks us to outlive the terminal.
        if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
            numbers.append(signal.SIGHUP)
        for number in numbers:
            self._handlers.callback(signal.signal, number, signal.signal(number, self._on_signal))
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> bool | None:
        self._stopping = True
        with self._handlers:
            processes = [slot.process for slot in self._slots if slot.process]
            for process in processes:
                _ask_to_stop(process)
            deadline = time.monotonic() + self._grace_s
            for process in processes:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(deadline - time.monotonic())
                _kill(process)
        return isinstance(error, KeyboardInterrupt)

    def start(self, child: Child) -> None:
        self._slots.append(_Slot(child))
        self._spawn(self._slots[-1])

    def watch(self, also: Callable[[], None] | None = None) -> None:
        """Block until a signal comes. A StartupError from `also` is logged, and it is called again later."""
        also_backoff = Backoff()
        with suppress(KeyboardInterrupt):
            while not self._stopping:
                if also and time.monotonic() >= also_backoff.retry_at:
                    try:
                        also()
                    except StartupError as error:
                        log.error("%s", error)
                        also_backoff.failed(time.monotonic())
                for slot in self._slots:
                    self._tend(slot)
                time.sleep(_TICK_S)

    def _on_signal(self, number: int, frame: FrameType | None) -> None:
        first = not self._stopping
        self._stopping = True
        if first and not self._spawning:
            raise KeyboardInterrupt

    def _tend(self, slot: _Slot) -> None:
        if slot.process is None:
            if time.monotonic() >= slot.backoff.retry_at:
                self._spawn(slot)
        elif (status := slot.process.poll()) is not None:
            log.warning("%s ended with status %d, and will be restarted.", slot.child.name, status)
            _kill(slot.process)
            slot.process = None
            slot.backoff.failed(time.monotonic())

    def _spawn(self, slot: _Slot) -> None:
        # An interrupt in the middle of Popen would leave a process that we know nothing of.
        self._spawning = True
        try:
            slot.process = _popen(self._module, slot.child)
        except OSError as error:
            log.error("%s could not be started, and will be tried again: %s", slot.child.name, error)
            slot.backoff.failed(time.monotonic())
        finally:
            self._spawning = False
        if self._stopping:
            raise KeyboardInterrupt


def require_free_port(host: str, port: int) -> None:
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except (OSError, OverflowError, TypeError) as error:
        # create_server appends the address to the system's own words.
        cause = str(getattr(error, "strerror", error)).split(" (while")[0].rstrip(".")
        raise StartupError(
            f"Cannot listen on port {port} of {host}: {cause}. Choose another with --port or --host."
        ) from error


def _popen(module: str, child: Child) -> subprocess.Popen[bytes]:
    argv = [sys.executable, "-P", "-m", module, *child.argv]
    env = {**os.environ, **child.env}
    if sys.platform == "win32":
        priority = subprocess.BELOW_NORMAL_PRIORITY_CLASS if child.low_priority else 0
        flags = subprocess.CREATE_NEW_PROCESS_GROUP | priority
        return subprocess.Popen(argv, stdin=subprocess.PIPE, env=env, creationflags=flags)
    # A group of its own keeps the terminal's Ctrl-C from the child. A session of its own would too,
    # but Linux shares the processor equally between sessions, whatever their niceness.
    process = subprocess.Popen(argv, stdin=subprocess.PIPE, env=env, process_group=0)
    if child.low_priority:
        os.setpriority(os.PRIO_PROCESS, process.pid, os.nice(0) + _LOW_PRIORITY_NICENESS)
    return process


def _ask_to_stop(process: subprocess.Popen[bytes]) -> None:
    if process.stdin:
        process.stdin.close()


def _kill(process: subprocess.Popen[bytes]) -> None:
    """End the process and whatever it has started."""
    _ask_to_stop(process)
    if sys.platform == "win32":
        process.kill()
    else:
        # macOS answers EPERM for a group that holds only zombies.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()
