"""Commands for the 2F-85. Written from Robotiq's documents; it has not met a real gripper."""

import math
import time
from dataclasses import replace

from devices.gripper.modbus import Modbus
from devices.gripper.registers import (
    CLOSED,
    COMMAND_ADDRESS,
    OPEN,
    STATUS_ADDRESS,
    UNIT,
    GripperCommand,
    GripperStatus,
)
from devices.gripper.units import FORCE_N, SPEED_MM_S
from devices.port import DeviceError, Wire

# For a moment after a command, the status still tells how the previous move ended.
_STALE_STATUS_S = 0.1


class Gripper:
    """Every move carries the activation bit, and on an inactive gripper that bit starts a sweep of the
    full stroke. So call `read_status` just before a move: nothing is written unless that found it ready.
    """

    def __init__(self, wire: Wire) -> None:
        self._modbus = Modbus(wire, unit=UNIT)
        self._status: GripperStatus | None = None
        self._command = GripperCommand(active=True)
        self._stale_until_s = math.inf
        self.has_arrived = False
        """Whether the latest status shows the end of the latest move."""

    def read_status(self) -> GripperStatus:
        asked_s = time.monotonic()
        self._status = status = GripperStatus.unpack(self._modbus.read(STATUS_ADDRESS, 3))
        is_echoed = status.go and status.target == self._command.target
        if is_echoed and status.is_moving:
            self._stale_until_s = 0
        self.has_arrived = is_echoed and not status.is_moving and asked_s >= self._stale_until_s
        return status

    def activate(self) -> None:
        """Clears a fault, drops any grip and sweeps the full stroke. Only ever on a person's command."""
        self._write(GripperCommand(active=False))
        self._write(GripperCommand(active=True))
        if self._status:
            self._status = replace(self._status, active=True, ready=False)

    def close(self, *, speed_mm_s: float, force_n: float) -> None:
        self._move(CLOSED, speed_mm_s, force_n)

    def open(self) -> None:
        """At full speed and force, as Robotiq advises, or the fingers may not unlock."""
        self._move(OPEN, SPEED_MM_S.high, FORCE_N.high)

    def stop(self) -> None:
        """The fingers stay where they are, and keep any grip."""
        status = self._status or self.read_status()
        if status.ready:
            self._write(replace(self._command, active=True, go=False))
        elif status.active:
            # The activation sweep takes no notice of the go bit.
            self._write(GripperCommand(active=False))

    def _move(self, target: int, speed_mm_s: float, force_n: float) -> None:
        if not (self._status and self._status.ready):
            raise DeviceError("The gripper is not activated. Keep hands clear and activate it.")
        speed, force = SPEED_MM_S.count(speed_mm_s), FORCE_N.count(force_n)
        self._write(GripperCommand(active=True, go=True, target=target, speed=speed, force=force))

    def _write(self, command: GripperCommand) -> None:
        self._command, self.has_arrived = command, False
        self._modbus.write(COMMAND_ADDRESS, command.pack())
        self._stale_until_s = time.monotonic() + _STALE_STATUS_S
