"""The meaning of the gripper's three command registers and three status registers."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Self

UNIT = 9
COMMAND_ADDRESS = 1000
STATUS_ADDRESS = 2000
OPEN = 0
CLOSED = 255

_ACTIVE_BIT = 0x01
_GO_BIT = 0x08
_ACTIVATION_DONE = 3

_REACTIVATE = "Take any fruit out, keep hands clear and activate it."
_FAULTS = {
    0x08: "The gripper is too hot. Let it cool below 80 °C.",
    0x0A: f"The gripper's supply voltage was too low. {_REACTIVATE}",
    0x0B: "The gripper is making an emergency release. Wait for it to end.",
    0x0C: f"The gripper has an internal fault. {_REACTIVATE}",
    0x0D: f"The gripper's activation failed, perhaps on an obstacle. {_REACTIVATE}",
    0x0E: f"The gripper drew too much current. {_REACTIVATE}",
    0x0F: f"The gripper made an emergency release. {_REACTIVATE}",
}
# 05 and 07 repeat what the activation bits say. 09 says that the link was silent, which asking has ended.
_HARMLESS = {0x00, 0x05, 0x07, 0x09}


class Fingers(IntEnum):
    MOVING = 0
    BLOCKED_OPENING = 1
    BLOCKED_CLOSING = 2
    AT_TARGET = 3


@dataclass(frozen=True)
class GripperCommand:
    active: bool = False
    go: bool = False
    target: int = OPEN
    speed: int = 0
    force: int = 0

    def pack(self) -> bytes:
        action = self.active * _ACTIVE_BIT | self.go * _GO_BIT
        return bytes([action, 0, 0, self.target, self.speed, self.force])

    @classmethod
    def unpack(cls, data: bytes) -> Self:
        return cls(bool(data[0] & _ACTIVE_BIT), bool(data[0] & _GO_BIT), *data[3:])


@dataclass(frozen=True)
class GripperStatus:
    active: bool
    ready: bool
    go: bool
    fingers: Fingers
    """Means nothing unless `go` is set."""
    fault_code: int
    target: int
    position: int

    @property
    def is_moving(self) -> bool:
        return self.go and self.fingers is Fingers.MOVING

    @property
    def fault(self) -> str | None:
        if self.fault_code in _HARMLESS:
            return None
        return _FAULTS.get(self.fault_code, f"The gripper reports an unknown fault, {self.fault_code:#04x}.")

    def pack(self) -> bytes:
        activation = _ACTIVATION_DONE if self.ready else int(self.active)
        state = self.active * _ACTIVE_BIT | self.go * _GO_BIT | activation << 4 | self.fingers << 6
        return bytes([state, 0, self.fault_code, self.target, self.position, 0])

    @classmethod
    def unpack(cls, data: bytes) -> Self:
        state, _, faults, target, position, _ = data
        active = bool(state & _ACTIVE_BIT)
        return cls(
            active=active,
            ready=active and state >> 4 & 3 == _ACTIVATION_DONE,
            go=bool(state & _GO_BIT),
            fingers=Fingers(state >> 6),
            # The high half belongs to Robotiq's optional controller.
            fault_code=faults & 0x0F,
            target=target,
            position=position,
        )
