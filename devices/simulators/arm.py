"""An Elfin as its TCP port shows it."""

import math
import socket
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from devices.arm.elfin import Dialect, Joints
from devices.arm.link import decode, encode
from devices.arm.state import MOVE_DONE, MOVE_ERROR, MOVE_RUNNING, RobotState
from devices.simulators.loopback import has_input

HOME: Joints = (0, 0, 90, 0, 90, 0)

_REFUSED = 20018
# Like a real one, it accepts a move a moment before it starts.
_START_S = 0.02


@dataclass(frozen=True)
class ArmMotion:
    kind: Literal["move", "stop"]
    joints: Joints
    """The target of a move, or where a stop left it."""
    monotonic_s: float


class SimulatedArm:
    """It starts enabled, at `HOME`. Every move takes `move_s`, and goes on if the host hangs up.

    `is_enabled` may be set, and so may `is_silent`, with which it obeys but does not reply.
    """

    def __init__(
        self, dialect: Dialect = "newer", *, move_s: float = 0.2, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._dialect = dialect
        self._move_s = move_s
        self._clock = clock
        self._lock = threading.Lock()
        self._from = self._to = HOME
        self._start_s = -math.inf
        self._error_code = 0
        self._motions: deque[ArmMotion] = deque(maxlen=10_000)
        self.is_enabled = True
        self.is_silent = False

    @property
    def motions(self) -> list[ArmMotion]:
        """Every move that it accepted and every stop that cut one short, oldest first."""
        return list(self._motions)

    @property
    def joints(self) -> Joints:
        share = np.clip((self._clock() - self._start_s) / self._move_s, 0, 1)
        return tuple(float(at + share * (to - at)) for at, to in zip(self._from, self._to, strict=True))

    def set_error(self, code: int) -> None:
        """Halts it as a collision would. Zero clears the error, as the pendant would."""
        with self._lock:
            self._halt()
            self._error_code = code

    def converse(self, connection: socket.socket, ended: threading.Event) -> None:
        heard = b""
        while not ended.is_set():
            if has_input(connection):
                if not (data := connection.recv(1024)):
                    return
                *requests, heard = (heard + data).split(b";")
                connection.sendall(b"".join(map(self.answer, requests)))

    def answer(self, request: bytes) -> bytes:
        """What a real one says to an unknown command is not documented. This one says nothing."""
        name, *arguments = decode(request)
        with self._lock:
            reply = self._obey(name, arguments)
        return b"" if self.is_silent or not reply else encode(name, *reply)

    def _obey(self, name: str, arguments: list[str]) -> list[str | float]:
        is_moving = 0 <= self._clock() - self._start_s < self._move_s
        match self._dialect, name, len(arguments):
            case ("older", "GrpPowerOn", 1) | ("newer", "GrpEnable", 1):
                self.is_enabled = True
                return ["OK"]
            case _, "SetOverride", 2:
                return ["OK"]
            case _, "GrpStop", 1:
                if self._halt():
                    self._motions.append(ArmMotion("stop", self._to, self._clock()))
                return ["OK"]
            case "older", "ReadMoveState", 1:
                return ["OK", MOVE_ERROR if self._error_code else MOVE_RUNNING if is_moving else MOVE_DONE]
            case "newer", "ReadRobotState", 1:
                return ["OK", *self._robot_state(is_moving)]
            case "older", "ReadAcsActualPos", 1:
                return ["OK", *self.joints]
            case "newer", "ReadActPos", 1:
                # It knows no kinematics, so the pose and the two frames are zeros.
                return ["OK", *self.joints, *[0] * 18]
            case "older", "MoveJ", 7:
                return self._move(arguments[1:])
            case "newer", "WayPoint", 24:
                return self._move(arguments[7:13])
        return []

    def _move(self, angles: list[str]) -> list[str | float]:
        if self._error_code or not self.is_enabled:
            return ["Fail", _REFUSED]
        self._from, self._to = self.joints, tuple(map(float, angles))
        self._start_s = self._clock() + _START_S
        self._motions.append(ArmMotion("move", self._to, self._clock()))
        return ["OK"]

    def _halt(self) -> bool:
        """Whether a move was cut short."""
        was_under_way = self._clock() < self._start_s + self._move_s
        self._from = self._to = self.joints
        self._start_s = -math.inf
        return was_under_way

    def _robot_state(self, is_moving: bool) -> RobotState:
        return RobotState(*[0] * len(RobotState._fields))._replace(
            moving=is_moving,
            enabled=self.is_enabled,
            error=bool(self._error_code),
            error_code=self._error_code,
            powered=True,
            box_connected=True,
            blending_done=not is_moving,
            in_position=not is_moving,
        )
