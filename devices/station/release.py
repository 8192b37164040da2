"""Opening the gripper from the bench, with no server.

A running station holds the port, so it is asked through a file in its state folder. Unlike a socket,
that needs no address, and is open to just those who may use the folder.
"""

import threading
import time
from contextlib import suppress
from pathlib import Path

from devices.gripper.driver import Gripper
from devices.port import DeviceError
from devices.station.disk import StateInUseError, exclusive_use, write_durably
from devices.station.errors import StationError
from devices.station.grip import MOVE_TIMEOUT_S, require_unblocked
from devices.station.inbox import Inbox, Job
from devices.station.ports import open_gripper
from devices.station.rig import Rig

_REQUEST = "release.request"
_ANSWER = "release.answer"
_LOOK_S = 0.1
_START_WITHIN_S = 3.0


def release(rig: Rig, state_dir: Path) -> None:
    try:
        with exclusive_use(state_dir), open_gripper(rig.gripper) as gripper:
            _open(gripper)
    except StateInUseError:
        _ask_station(state_dir)


def _open(gripper: Gripper) -> None:
    gripper.read_status()
    gripper.open()
    deadline_s = time.monotonic() + MOVE_TIMEOUT_S
    while time.monotonic() < deadline_s:
        status = gripper.read_status()
        if status.fault:
            raise DeviceError(status.fault)
        if gripper.has_arrived:
            require_unblocked(status)
            return
    raise DeviceError(f"The gripper did not open within {MOVE_TIMEOUT_S:g} s.")


def _ask_station(state_dir: Path) -> None:
    request, answer = state_dir / _REQUEST, state_dir / _ANSWER
    answer.unlink(missing_ok=True)
    request.touch()
    deadline_s = time.monotonic() + _START_WITHIN_S + MOVE_TIMEOUT_S
    try:
        while not answer.exists():
            if time.monotonic() > deadline_s:
                raise StationError("The running station does not answer. End it, then release again.")
            time.sleep(_LOOK_S)
    finally:
        request.unlink(missing_ok=True)
    if problem := answer.read_text(encoding="utf-8"):
        raise StationError(problem)


class ReleaseDesk:
    """The running station's side."""

    def __init__(self, state_dir: Path, inbox: Inbox) -> None:
        self._request = state_dir / _REQUEST
        self._answer = state_dir / _ANSWER
        self._inbox = inbox
        # Starting moves nothing, whatever was asked of an earlier process.
        self._request.unlink(missing_ok=True)

    def run(self, ended: threading.Event) -> None:
        while not ended.wait(_LOOK_S):
            # Mostly there is no file; on Windows, its maker may also still have it open.
            with suppress(OSError):
                age_s = max(time.time() - self._request.stat().st_mtime, 0)
                self._request.unlink()
                start_by_s = time.monotonic() + _START_WITHIN_S - age_s
                self._inbox.add(Job("release", start_by_s, self._inbox.presses, self._reply))

    def _reply(self, problem: str | None) -> None:
        # On a full disk the asker hears nothing, and says so.
        with suppress(OSError):
            write_durably(self._answer, (problem or "").encode())
