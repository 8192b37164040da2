"""Sends each file that a vendor's program saves in a folder, once someone has connected it to a study."""

import hashlib
import logging
import threading
import time
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

from devices.port import DeviceError
from devices.station.answers import Answer, Answers, load_answers
from devices.station.client import Client, RejectedError, ServerError
from devices.station.folder import File, Version, list_files, read_if_unchanged
from devices.station.messages import LARGEST_FILE_BYTES, Connection, FolderReport, SavedFile
from devices.station.rig import FolderConfig

log = logging.getLogger(__name__)

_LOOK_S = 0.5
# A large folder is looked at less often, so that it takes little time from a grasp.
_REST_PER_LISTING = 10
_SENDING_S = 2.0
# A server that answers all else, and fails on one file this often, must not hold up the files behind it.
_MOST_TRIES = 10
_SHOWN_REFUSALS = 5


class Watcher:
    def __init__(
        self,
        config: FolderConfig,
        state_dir: Path,
        client: Client,
        changed: threading.Event,
        *,
        simulated: bool,
    ) -> None:
        self._config = config
        self._client = client
        self._changed = changed
        self._simulated = simulated
        # Two names that differ only in case would be one file on Windows.
        self._answers_file = (
            state_dir / "folders" / f"{hashlib.sha256(config.name.encode()).hexdigest()[:16]}.json"
        )
        self._answers = load_answers(self._answers_file)
        self._is_saved = True
        self._connection: Connection | None = None
        self._files: dict[str, File] = {}
        self._same_since_s: dict[tuple[str, Version], float] = {}
        self._tries: Counter[tuple[str, Version]] = Counter()
        self._looked_s, self._rest_s = 0.0, _LOOK_S
        self.report = FolderReport(name=config.name)

    def run(self, ended: threading.Event) -> None:
        while not ended.is_set():
            try:
                self._connection = self._client.connections().by_folder.get(self._config.name)
                heard_s = time.monotonic()
                self._look()
                problem = self._serve(self._connection, heard_s, ended) if self._connection else None
            except (DeviceError, ServerError) as error:
                problem, self._rest_s = str(error), _LOOK_S
            problem = self._save() or problem
            if not ended.is_set():
                self._publish(problem)
            ended.wait(self._rest_s)

    def _look(self) -> None:
        began_s = time.monotonic()
        self._files = list_files(self._config)
        now_s = time.monotonic()
        versions = ((name, file.version) for name, file in self._files.items())
        self._same_since_s = {each: self._same_since_s.get(each, now_s) for each in versions}
        self._looked_s, self._rest_s = began_s, max(_LOOK_S, _REST_PER_LISTING * (now_s - began_s))

    def _serve(self, connection: Connection, heard_s: float, ended: threading.Event) -> str | None:
        """Returns what keeps a file from being sent."""
        answers = self._answers_for(connection, connected_s=heard_s - connection.age_s)
        if answers.heed(connection):
            self._is_saved = False
        problem, until_s = None, time.monotonic() + _SENDING_S
        for name in () if connection.is_paused else self._due(answers):
            if ended.is_set() or time.monotonic() > until_s:
                self._rest_s = 0
                break
            try:
                answer = self._send(connection, name, self._files[name])
            except OSError as error:
                problem = f"{name} can't be read yet: {error.strerror}."
                continue
            if answer:
                if answer.cause:
                    log.warning("%s was refused. %s", name, answer.cause)
                # The latest stands last.
                answers.by_name.pop(name, None)
                answers.by_name[name], self._is_saved = answer, False
        return problem

    def _answers_for(self, connection: Connection, *, connected_s: float) -> Answers:
        known, folder = self._answers, str(self._config.path)
        if known and (known.connection, known.folder) == (connection.id, folder):
            return known
        is_moved = bool(known and known.connection == connection.id)
        # A file that is saved while the station has yet to hear of the connection is still a new one.
        connected_at = time.time() - (time.monotonic() - connected_s)
        earlier = {
            name: Answer(file.version, "earlier")
            for name, file in self._files.items()
            if is_moved
            or file.appeared_s < connected_at
            or self._same_since_s[name, file.version] < connected_s
        }
        self._answers = Answers(
            connection=connection.id,
            folder=folder,
            resends=connection.resends,
            sweeps=connection.sweeps if is_moved else 0,
            by_name=earlier,
        )
        self._is_saved = False
        return self._answers

    def _due(self, answers: Answers) -> list[str]:
        """Oldest first, so that a reference comes before the spectra that need it."""
        waiting = [
            (file.version.modified_ns, name)
            for name, file in self._files.items()
            # A program may make its file long before it writes to it.
            if file.version.size and not answers.fate_of(name, file.version)
        ]
        settled_s = self._looked_s - self._config.settle_s
        return [
            name
            for _, name in sorted(waiting)
            if self._same_since_s[name, self._files[name].version] <= settled_s
        ]

    def _send(self, connection: Connection, name: str, file: File) -> Answer | None:
        if file.version.size > LARGEST_FILE_BYTES:
            return Answer(file.version, "refused", f"It is over the limit of {LARGEST_FILE_BYTES >> 20} MiB.")
        if (data := read_if_unchanged(file)) is None:
            return None
        try:
            saved_at = datetime.fromtimestamp(file.version.modified_ns / 1e9, UTC)
            saved = SavedFile(name=name, saved_at=saved_at, simulated=self._simulated)
        except (ValueError, OverflowError):
            return Answer(file.version, "refused", "Its name or its date can't be right.")
        try:
            cause = self._client.send_file(connection.id, saved, data).refusal
        except ServerError as error:
            self._tries[name, file.version] += 1
            if not isinstance(error, RejectedError) and self._tries[name, file.version] < _MOST_TRIES:
                raise
            cause = str(error)
        self._tries.pop((name, file.version), None)
        return Answer(file.version, "sent" if cause is None else "refused", cause)

    def _save(self) -> str | None:
        try:
            if self._answers and not self._is_saved:
                self._answers.save(self._answers_file)
        except OSError as error:
            return f"The station can't note which files it has sent: {error}"
        self._is_saved = True
        return None

    def _publish(self, problem: str | None) -> None:
        connection = self._connection and self._connection.id
        report = FolderReport(
            name=self._config.name, problem=problem and problem[:500], connection=connection
        )
        if (answers := self._answers) and answers.connection == connection:
            fates = {name: answers.fate_of(name, file.version) for name, file in self._files.items()}
            counts: Counter[str] = Counter(fate or "waiting" for fate in fates.values())
            refusals = [
                f"{name}: {each.cause}"[:500]
                for name, each in answers.by_name.items()
                if fates.get(name) == "refused"
            ]
            report = report.model_copy(update={**counts, "refusals": refusals[::-1][:_SHOWN_REFUSALS]})
        if report != self.report:
            if report.problem and report.problem != self.report.problem:
                log.warning("Folder %s: %s", self._config.name, report.problem)
            self.report = report
            self._changed.set()
