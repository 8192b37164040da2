"""Reads the gripper, and obeys Stop each time that it does. Whatever waits for the gripper waits here."""

import math
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from devices.gripper.driver import Gripper
from devices.gripper.registers import Fingers, GripperStatus
from devices.gripper.units import Calibration
from devices.port import DeviceError
from devices.station.capture import Capture
from devices.station.health import describe_gripper
from devices.station.inbox import Inbox, Job
from devices.station.messages import GripperState
from devices.station.recording import POSITION_PERIOD_S

# The full stroke takes 4.25 s at the lowest speed.
MOVE_TIMEOUT_S = 8.0
STOPPED = "Stop was pressed."


class StoppedError(Exception):
    """Stop was pressed: the fingers halt, and stay."""


class Grip:
    """It outlasts a connection, and so does a Stop that it still owes the gripper."""

    def __init__(self, calibration: Calibration, inbox: Inbox, on_change: Callable[[], None]) -> None:
        self._calibration = calibration
        self._inbox = inbox
        self._on_change = on_change
        self._presses_obeyed = 0
        self.health: tuple[GripperState, str | None] = ("unreachable", "The station is starting.")
        self.open_since_s = math.inf
        self.recent_positions: deque[tuple[float, int]] = deque(maxlen=20)
        self.capture: Capture | None = None
        """While there is one, it is given the positions."""

    def poll(self, gripper: Gripper) -> GripperStatus:
        """Obeys any Stop, even one pressed while the gripper was unreachable, then reads the gripper."""
        self._obey_stop(gripper)
        try:
            status = gripper.read_status()
        except DeviceError:
            # Reading moves nothing, so one lost reply need not end a grasp.
            self._obey_stop(gripper)
            status = gripper.read_status()
        now_s = time.monotonic()
        (self.capture.positions if self.capture else self.recent_positions).append((now_s, status.position))
        self.health = describe_gripper(status, self._calibration)
        self.open_since_s = min(self.open_since_s, now_s) if self.health[0] == "open" else math.inf
        self._on_change()
        return status

    def _obey_stop(self, gripper: Gripper) -> None:
        if (presses := self._inbox.presses) != self._presses_obeyed:
            gripper.stop()
            self._presses_obeyed = presses

    def lose(self, error: DeviceError) -> None:
        self.health = ("unreachable", str(error))
        self._on_change()

    def why_void(self, job: Job) -> str | None:
        if self._inbox.is_stopped(job):
            return STOPPED
        return "The request reached the station too late. Ask again." if self._inbox.is_late(job) else None

    def await_arrival(
        self, job: Job, gripper: Gripper, *, between: Callable[[], None] = lambda: None
    ) -> GripperStatus:
        deadline_s = time.monotonic() + MOVE_TIMEOUT_S
        while time.monotonic() < deadline_s:
            status = self.watch(job, gripper, POSITION_PERIOD_S)
            between()
            if gripper.has_arrived:
                return require_unblocked(status)
        raise DeviceError(f"The gripper did not end its move within {MOVE_TIMEOUT_S:g} s.")

    def watch(self, job: Job, gripper: Gripper, wait_s: float) -> GripperStatus:
        self._inbox.wait(wait_s)
        self.heed_stop(job, gripper)
        status = self.poll(gripper)
        self.heed_stop(job, gripper)
        if status.fault or not status.ready:
            raise DeviceError(self.health[1])
        return status

    def heed_stop(self, job: Job, gripper: Gripper) -> None:
        if self._inbox.is_stopped(job):
            # If this fails, the Stop stays owed and is sent when the gripper answers again.
            with suppress(DeviceError):
                self.poll(gripper)
            raise StoppedError


def require_unblocked(status: GripperStatus) -> GripperStatus:
    if status.fingers is Fingers.BLOCKED_OPENING:
        raise DeviceError("Something keeps the gripper from opening. Clear it and press Release.")
    return status
