"""A 2F-85 as its Modbus registers show it."""

import math
import socket
import struct
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from devices.gripper.modbus import READ_REGISTERS, WRITE_REGISTERS, is_sealed, seal
from devices.gripper.registers import (
    COMMAND_ADDRESS,
    STATUS_ADDRESS,
    UNIT,
    Fingers,
    GripperCommand,
    GripperStatus,
)
from devices.gripper.units import FORCE_N, SPEED_MM_S, STOCK_FINGERS
from devices.simulators.cable import Cable
from devices.simulators.hand import Hand
from devices.simulators.loopback import has_input

_STATUS_REQUEST = seal(struct.pack(">BBHH", UNIT, READ_REGISTERS, STATUS_ADDRESS, 3))
_COMMAND_HEAD = struct.pack(">BBHH", UNIT, WRITE_REGISTERS, COMMAND_ADDRESS, 3)
_COMMAND_SIZE = 15
_ACTIVATION_S = 1.0
_LINGER_S = 0.02
_LINK_SILENT_S = 1.0
_LINK_SILENT_FAULT = 0x09
_OVERCURRENT_FAULT = 0x0E

MotionKind = Literal["close", "open", "stop", "reset", "activate"]


@dataclass(frozen=True)
class Motion:
    kind: MotionKind
    monotonic_s: float


class SimulatedGripper:
    """It starts activated and open. `fault_code` may be set; like a real one, a reset clears it."""

    def __init__(self, hand: Hand, *, clock: Callable[[], float] = time.monotonic) -> None:
        self._hand = hand
        self._clock = clock
        self._command = GripperCommand(active=True)
        self._ready_s = self._arrival_s = self._linger_until_s = -math.inf
        self._ending = self._lingering = Fingers.MOVING
        self._last_request_s = clock()
        self._motions: deque[Motion] = deque(maxlen=10_000)
        self.fault_code = 0
        self.cable = Cable()

    @property
    def motions(self) -> list[Motion]:
        """Every command that changed what the motor does, oldest first."""
        return list(self._motions)

    def trip(self) -> None:
        """Too much current: the motor halts."""
        self.fault_code = _OVERCURRENT_FAULT
        self._hand.halt(self._clock())

    def converse(self, connection: socket.socket, ended: threading.Event) -> None:
        self.cable.attach(connection)
        heard = b""
        while not ended.is_set():
            if not has_input(connection):
                heard = b""  # Silence ends a Modbus frame.
            elif not (data := connection.recv(256)):
                return
            else:
                for byte in data:
                    heard = heard[1 - _COMMAND_SIZE :] + bytes([byte])
                    if reply := self.answer(heard):
                        heard = b""
                        self.cable.send(connection, reply)

    def answer(self, request: bytes) -> bytes:
        """A request that it doesn't understand gets silence: the 2F-85 sends no exception replies."""
        now_s = self._clock()
        if request.endswith(_STATUS_REQUEST):
            reply = bytes([UNIT, READ_REGISTERS, 6]) + self._status(now_s).pack()
        elif len(request) == _COMMAND_SIZE and request.startswith(_COMMAND_HEAD) and is_sealed(request):
            self._obey(GripperCommand.unpack(request[7:-2]), now_s)
            reply = _COMMAND_HEAD
        else:
            return b""
        self._last_request_s = now_s
        return seal(reply)

    def _obey(self, command: GripperCommand, now_s: float) -> None:
        self._lingering, self._linger_until_s = self._fingers(now_s), now_s + _LINGER_S
        previous, self._command = self._command, command
        kind: MotionKind
        if previous.active and not command.active:
            kind, self.fault_code = "reset", 0
            self._hand.halt(now_s)
        elif command.active and not previous.active:
            # The real one also closes fully on the way; this one only ends where that one does.
            kind, self._ready_s = "activate", now_s + _ACTIVATION_S
            self._hand.move(now_s, STOCK_FINGERS.stroke_mm, speed_mm_s=SPEED_MM_S.high, force_n=FORCE_N.high)
        elif not command.active or now_s < self._ready_s or self.fault_code:
            return
        elif previous.go and not command.go:
            kind = "stop"
            self._hand.halt(now_s)
        elif command.go and (not previous.go or command.target != previous.target):
            kind = self._move(command, now_s)
        else:
            return
        self._motions.append(Motion(kind, now_s))

    def _move(self, command: GripperCommand, now_s: float) -> MotionKind:
        to_mm = min(max(STOCK_FINGERS.opening_mm(command.target), 0), STOCK_FINGERS.stroke_mm)
        self._arrival_s, is_blocked = self._hand.move(
            now_s, to_mm, speed_mm_s=SPEED_MM_S.value(command.speed), force_n=FORCE_N.value(command.force)
        )
        self._ending = Fingers.BLOCKED_CLOSING if is_blocked else Fingers.AT_TARGET
        return "close" if command.target > self._position(now_s) else "open"

    def _status(self, now_s: float) -> GripperStatus:
        was_silent = now_s - self._last_request_s > _LINK_SILENT_S
        return GripperStatus(
            active=self._command.active,
            ready=self._command.active and now_s >= self._ready_s,
            go=self._command.go,
            fingers=self._fingers(now_s),
            fault_code=self.fault_code or was_silent * _LINK_SILENT_FAULT,
            target=self._command.target,
            position=self._position(now_s),
        )

    def _fingers(self, now_s: float) -> Fingers:
        if now_s < self._linger_until_s:
            return self._lingering
        return self._ending if self._command.go and now_s >= self._arrival_s else Fingers.MOVING

    def _position(self, now_s: float) -> int:
        return STOCK_FINGERS.count(float(self._hand.opening_mm(np.array([now_s]))[0]))
