"""What the server has yet to hear. How a grasp ended waits on the disk until it has been accepted."""

import logging
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from uuid import UUID

from devices.station.client import Client, RejectedError, ServerError
from devices.station.disk import move_durably, write_durably
from devices.station.journal import Journal
from devices.station.messages import Progress, Recording

log = logging.getLogger(__name__)

_RETRY_S = 1.0
_INTERRUPTED = Progress(
    phase="failed", detail="The station was interrupted during this grasp. The gripper may still be closed."
)


@dataclass(frozen=True)
class _Letter:
    grasp: UUID
    is_trial: bool
    body: bytes

    @property
    def file_name(self) -> str:
        return f"{self.grasp}.{'trial' if self.is_trial else 'progress'}.json"


class Outbox:
    def __init__(self, state_dir: Path, journal: Journal, client: Client) -> None:
        self._waiting = state_dir / "outbox"
        self._rejected = state_dir / "rejected"
        for folder in (self._waiting, self._rejected):
            folder.mkdir(exist_ok=True)
        self._journal = journal
        self._client = client
        self._phases: deque[_Letter] = deque()
        self._unsaved: list[_Letter] = []
        self.news = threading.Event()

    def report_interrupted(self) -> None:
        """At start: an open journal entry with no ending means that the last process died over it."""
        for grasp in self._journal.unsettled():
            if not any(self._waiting.glob(f"{grasp}.*.json")):
                self.report_ending(grasp, _INTERRUPTED)

    def report_phase(self, grasp: UUID, progress: Progress) -> None:
        """Touches neither disk nor network, so that it can't hold up a moving gripper."""
        self._phases.append(_letter(grasp, progress))
        self.news.set()

    def report_ending(self, grasp: UUID, ending: Recording | Progress) -> None:
        letter = _letter(grasp, ending)
        try:
            write_durably(self._waiting / letter.file_name, letter.body)
        except OSError as error:
            log.error("Grasp %s is kept only in memory until it is sent: %s", grasp, error)
            self._unsaved.append(letter)
        self.news.set()

    def run(self, ended: threading.Event) -> None:
        is_last_round = False
        while not is_last_round:
            self.news.wait(_RETRY_S)
            self.news.clear()
            is_last_round = ended.is_set()
            self.deliver()

    def deliver(self) -> None:
        # Listed first, so that no ending overtakes the phases before it.
        endings = sorted(self._waiting.glob("*.*.json"))
        while self._phases:
            # One try is enough: a later phase or the ending says all that this would have.
            with suppress(ServerError):
                self._send(self._phases.popleft())
        for letter in list(self._unsaved):
            with suppress(ServerError):
                self._deliver_unsaved(letter)
        for path in endings:
            with suppress(ServerError):
                self._deliver_file(path)

    def _deliver_unsaved(self, letter: _Letter) -> None:
        try:
            self._send(letter)
        except RejectedError:
            # Only a trial is worth keeping. A full disk admits no more grasps, so these can't pile up.
            if letter.is_trial:
                raise
        self._unsaved.remove(letter)
        self._journal.settle(letter.grasp)

    def _deliver_file(self, path: Path) -> None:
        try:
            grasp = UUID(path.name.partition(".")[0])
        except ValueError:
            return  # Not ours: a file manager's or a person's.
        try:
            self._send(_Letter(grasp, path.name.endswith(".trial.json"), path.read_bytes()))
        except RejectedError as error:
            log.error("%s The file is kept as %s.", error, self._rejected / path.name)
            self._journal.settle(grasp)
            move_durably(path, self._rejected / path.name)
        else:
            # In this order, a crash in between only sends it again.
            self._journal.settle(grasp)
            path.unlink()

    def _send(self, letter: _Letter) -> None:
        send = self._client.send_trial if letter.is_trial else self._client.send_progress
        send(letter.grasp, letter.body)


def _letter(grasp: UUID, message: Recording | Progress) -> _Letter:
    return _Letter(grasp, isinstance(message, Recording), message.model_dump_json().encode())
