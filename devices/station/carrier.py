"""The one thread that talks to the arm, so that a silent arm can't hold up the gripper."""

import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from devices.arm.elfin import Elfin, Joints
from devices.port import DeviceError
from devices.station.inbox import Inbox
from devices.station.ports import open_arm
from devices.station.rig import ArmConfig
from devices.station.sensors import RECONNECT_S

ARM_MOVING = "The arm is moving. Keep clear, and wait for it."

_LOOK_S = 0.02
_IDLE_PERIOD_S = 0.25
_ON_PATH_DEG = 1.0
_CALLED_OFF = "The arm's move was called off."


@dataclass
class Move:
    joints: Joints
    is_wanted: Callable[[], bool]
    over: threading.Event = field(default_factory=threading.Event)
    problem: str | None = None
    """Once it is over: why the arm did not arrive."""


class Carrier:
    def __init__(self, config: ArmConfig, inbox: Inbox) -> None:
        self._config = config
        self._inbox = inbox
        self._moves: deque[Move] = deque()
        self._presses_obeyed = 0
        self._owes_stop = False
        self.problem: str | None = "The arm is starting."
        """Why a grasp can't start."""

    def move_to(self, pose: str, *, is_wanted: Callable[[], bool]) -> Move:
        """Sets off for `pick`, `grasp` or a bin. It is sent once, and halted when it is no longer wanted."""
        self._moves.append(move := Move(self._config.poses[pose], is_wanted))
        return move

    def run(self, ended: threading.Event) -> None:
        while not ended.is_set():
            try:
                with open_arm(self._config) as arm:
                    self._serve(arm, ended)
            except DeviceError as error:
                self.problem = str(error)
            # None may wait for the arm to come back.
            while self._moves:
                self._end(self._moves.popleft(), self.problem or _CALLED_OFF)
            ended.wait(RECONNECT_S)

    def _serve(self, arm: Elfin, ended: threading.Event) -> None:
        due_s = 0.0
        while not ended.wait(_LOOK_S):
            # Looked at first, so that a Stop from before a move is obeyed before it too.
            has_move = bool(self._moves)
            self._obey_stop(arm)
            if has_move:
                problem = self._make(self._moves[0], arm, ended)
                try:
                    self.problem = why_unready(arm, self._config)
                finally:
                    self._end(self._moves.popleft(), problem)
            elif time.monotonic() > due_s:
                self.problem = why_unready(arm, self._config)
                due_s = time.monotonic() + _IDLE_PERIOD_S

    def _make(self, move: Move, arm: Elfin, ended: threading.Event) -> str | None:
        if problem := why_unready(arm, self._config):
            return problem
        if not move.is_wanted():
            return _CALLED_OFF
        # Whatever keeps it from arriving, it is told to stop, if need be on the next connection.
        self._owes_stop = True
        deadline_s = time.monotonic() + self._config.move_timeout_s
        try:
            arm.move_to(move.joints)
            while not arm.has_arrived():
                if ended.wait(_LOOK_S) or not move.is_wanted():
                    return _CALLED_OFF
                if time.monotonic() > deadline_s:
                    return f"The arm did not end its move within {self._config.move_timeout_s:g} s."
            self._owes_stop = False
        except DeviceError as error:
            return str(error)
        finally:
            with suppress(DeviceError):
                self._obey_stop(arm)
        return None

    def _obey_stop(self, arm: Elfin) -> None:
        if (presses := self._inbox.presses) != self._presses_obeyed or self._owes_stop:
            try:
                arm.stop()
            except DeviceError:
                # A controller may refuse to stop an arm that already stands, as after an emergency stop.
                if arm.read_state().is_moving:
                    raise
            self._presses_obeyed, self._owes_stop = presses, False

    def _end(self, move: Move, problem: str | None) -> None:
        move.problem = problem
        move.over.set()
        self._inbox.news.set()


def why_unready(arm: Elfin, config: ArmConfig) -> str | None:
    """Only reads."""
    state = arm.read_state()
    if state.problem or state.is_moving:
        return state.problem or ARM_MOVING
    if not (config.pick and config.grasp):
        return "The arm's pick and grasp poses are not taught. Write them in the station's configuration."
    joints = arm.read_joints()
    if not any(_is_between(joints, pose, config.grasp) for pose in config.poses.values()):
        return "The arm is away from its taught path. Bring it to its pick pose with the pendant."
    return None


def _is_between(joints: Joints, start: Joints, end: Joints) -> bool:
    """A joint move runs straight in joint space, so from here the arm sweeps only ground that was taught."""
    path, offset = np.subtract(end, start), np.subtract(joints, start)
    share = np.clip(offset @ path / max(path @ path, 1e-9), 0, 1)
    return bool(np.abs(offset - share * path).max() <= _ON_PATH_DEG)
