"""What people have asked of the gripper, on its way to the one thread that drives it."""

import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from devices.station.messages import Claim, Command, GraspOrder


@dataclass(frozen=True)
class Job:
    task: GraspOrder | Command
    start_by_s: float
    presses: int
    """`Inbox.presses` when it was asked for. Any later Stop voids it."""
    answer: Callable[[str | None], None] | None = None
    """Is told why a command failed, or None when it is done."""


class Inbox:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._jobs: deque[Job] = deque()
        self.server_stops: int | None = None
        self.presses = 0
        """Goes up whenever news of a Stop comes. Unlike the server's count, it never goes down."""
        self.news = threading.Event()

    def hear_stops(self, stops: int, *, known_when_asked: int | None) -> None:
        """Replies on two connections can cross, so a count that is merely stale must not pass for news."""
        with self._lock:
            if self.server_stops is None:
                self.server_stops = stops
            # Less than the server had already told us: its database was restored from a backup.
            elif stops > self.server_stops or (known_when_asked is not None and stops < known_when_asked):
                self.server_stops = stops
                self.presses += 1
                self.news.set()

    def add_claim(self, claim: Claim, *, sent_s: float) -> None:
        with self._lock:
            # Here a lower count always means that a Stop has overtaken the claim.
            self.hear_stops(claim.stops, known_when_asked=None)
            presses = self.presses if claim.stops == self.server_stops else self.presses - 1
            for task in (claim.command, claim.grasp):
                if task:
                    self.add(Job(task, sent_s + claim.start_within_s, presses))

    def add(self, job: Job) -> None:
        with self._lock:
            self._jobs.append(job)
        self.news.set()

    def has_job(self) -> bool:
        return bool(self._jobs)

    def take(self) -> Job | None:
        with self._lock:
            return self._jobs.popleft() if self._jobs else None

    def is_stopped(self, job: Job) -> bool:
        return job.presses != self.presses

    def is_late(self, job: Job) -> bool:
        return time.monotonic() > job.start_by_s

    def wants_release(self) -> bool:
        with self._lock:
            releases = (job for job in self._jobs if job.task == "release")
            return any(not self.is_stopped(job) and not self.is_late(job) for job in releases)

    def wait(self, seconds: float) -> None:
        """Returns early on news. Look at the inbox after this, not before, and none is missed."""
        self.news.wait(seconds)
        self.news.clear()
