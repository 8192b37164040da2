"""Commands for a Han's Robot Elfin, on TCP port 10003. It has not met a real arm."""

import time
from collections.abc import Callable
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from devices.arm.link import Link
from devices.arm.state import ArmState, RobotState, from_move_state, from_robot_state
from devices.port import DeviceError, Wire

PORT_TIMEOUT_S = 0.02

Dialect = Literal["older", "newer"]
Joints = Annotated[tuple[Annotated[float, Field(ge=-360, le=360)], ...], Field(min_length=6, max_length=6)]
"""Six angles in degrees, as the pendant shows them."""

_JOINTS: TypeAdapter[Joints] = TypeAdapter(Joints)
_TOLERANCE_DEG = 0.2
# A move is accepted before it starts, so for a moment the arm still reports that it stands.
_START_S = 1.0


class ArmSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    dialect: Dialect
    speed_deg_s: float = Field(default=10, ge=1, le=90)
    """Newer dialect only. Top speed is reached in half a second."""
    speed_scale: float = Field(default=0.1, ge=0.01, le=1)
    """Older dialect only, whose moves carry no speed: the share of the controller's own."""


class Elfin:
    """Powering up and clearing errors are left to the pendant. Use it from one thread.

    After any `DeviceError` in a move, call `stop`: assume that a lost connection does not stop the arm.
    """

    def __init__(
        self, wire: Wire, settings: ArmSettings, *, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._link = Link(wire, clock)
        self._settings = settings
        self._is_older = settings.dialect == "older"
        self._clock = clock
        self._target: Joints | None = None
        self._moves = 0
        self._still_since_s = 0.0

    def enable(self) -> None:
        """Releases the brakes. Only ever on a person's command."""
        self._link.ask("GrpPowerOn" if self._is_older else "GrpEnable")

    def read_state(self) -> ArmState:
        if self._is_older:
            return from_move_state(*self._link.ask("ReadMoveState", values=1))
        return from_robot_state(RobotState(*self._link.ask("ReadRobotState", values=len(RobotState._fields))))

    def read_joints(self) -> Joints:
        return tuple(self._link.ask("ReadAcsActualPos" if self._is_older else "ReadActPos", values=6))

    def move_to(self, joints: Joints) -> None:
        """Returns once the move is accepted. Then poll `has_arrived`."""
        joints = _JOINTS.validate_python(joints)
        self._target = None
        if self._sound_state().is_moving:
            # The controller would queue the move, and make it later with nobody expecting it.
            raise DeviceError("The arm is already moving. Wait for it, or stop it.")
        self._moves += 1
        if self._is_older:
            self._link.ask("SetOverride", self._settings.speed_scale)
            self._link.ask("MoveJ", *joints)
        else:
            unused_pose, speed = [0] * 6, self._settings.speed_deg_s
            # No blending, a joint move, to the joints given, with no seeking of an input.
            manner = [0, 0, 1, 0, 0, 0]
            self._link.ask(
                "WayPoint", *unused_pose, *joints, "TCP", "Base", speed, 2 * speed, *manner, f"m{self._moves}"
            )
        self._target, self._still_since_s = joints, self._clock()

    def has_arrived(self) -> bool:
        """Asks the arm. Raises if the move can no longer end at its target."""
        if self._target is None:
            raise DeviceError("The arm's move was stopped or never began.")
        asked_s = self._clock()
        if self._sound_state().is_moving:
            self._still_since_s = self._clock()
            return False
        miss_deg = max(abs(at - to) for at, to in zip(self.read_joints(), self._target, strict=True))
        if miss_deg > _TOLERANCE_DEG and asked_s > self._still_since_s + _START_S:
            raise DeviceError(f"The arm stopped {miss_deg:.1f}° short of its pose. Look at its pendant.")
        return miss_deg <= _TOLERANCE_DEG

    def stop(self) -> None:
        """Not an emergency stop."""
        self._target = None
        self._link.insist("GrpStop")

    def _sound_state(self) -> ArmState:
        state = self.read_state()
        if state.problem:
            raise DeviceError(state.problem)
        return state
