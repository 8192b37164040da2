"""A sensor board as its serial line shows it."""

import itertools
import socket
import threading
import time

import numpy as np

from devices.board import frames
from devices.board.frames import MICROS_MODULUS, SEQUENCE_MODULUS, Frame, Hello, Kind
from devices.simulators.cable import Cable
from devices.simulators.fruit import HAPTIC_HZ
from devices.simulators.hand import FIRMWARE, PRESSURE_HZ, VIBRATION_HZ, Hand

# pyserial empties its input just after connecting, which would swallow a prompter hello.
_BOOT_S = 0.2
_TICKS_PER_SCAN = VIBRATION_HZ // PRESSURE_HZ
_TICKS_PER_TOUCH = VIBRATION_HZ // HAPTIC_HZ
_TICKS_PER_SEND = 5
# A ceramic resonator, 2000 ppm slow.
_CLOCK_RATE = 0.998


class SimulatedBoard:
    """Each connection resets it, as opening the port resets an Uno."""

    def __init__(self, hand: Hand) -> None:
        self._hand = hand
        self._must_reset = False
        self._wrap_after_s = 0.0
        self.cable = Cable()

    def reset(self) -> None:
        self._must_reset = True

    def wrap_timer(self, after_s: float = 1.0) -> None:
        """A timer can't jump, so this resets it, and from now on it boots that long before the wrap."""
        self._wrap_after_s = after_s
        self.reset()

    def converse(self, connection: socket.socket, ended: threading.Event) -> None:
        self.cable.attach(connection)
        while not ended.wait(_BOOT_S):
            self._must_reset = False
            self._run(connection, ended)

    def _run(self, connection: socket.socket, ended: threading.Event) -> None:
        booted_s, wrap_s = time.monotonic(), self._wrap_after_s
        hello, sequence = Hello(PRESSURE_HZ, VIBRATION_HZ, FIRMWARE).pack(), -1

        def encode(kind: Kind, tick: int, payload: bytes) -> bytes:
            nonlocal sequence
            sequence = (sequence + 1) % SEQUENCE_MODULUS
            micros = (tick * 1_000_000 // VIBRATION_HZ - round(wrap_s * 1e6)) % MICROS_MODULUS
            return frames.encode(Frame(kind, sequence, micros, payload))

        self.cable.send(connection, encode(Kind.HELLO, 0, hello))
        for first in itertools.count(1, _TICKS_PER_SEND):
            ticks = range(first, first + _TICKS_PER_SEND)
            times_s = booted_s + np.array(ticks) / (VIBRATION_HZ * _CLOCK_RATE)
            if ended.wait(times_s[-1] - time.monotonic()) or self._must_reset:
                return
            burst, slowdown = b"", self._hand.slowdown
            films = self._hand.vibration(times_s), self._hand.haptic(times_s)
            for tick, time_s, film, jaws in zip(ticks, times_s, *films, strict=True):
                # The hello is repeated, but never numbered zero, which would tell of a reset.
                if tick % VIBRATION_HZ == 0 and sequence + 1 < SEQUENCE_MODULUS:
                    burst += encode(Kind.HELLO, tick, hello)
                if tick % slowdown == 0:
                    burst += encode(Kind.VIBRATION, tick, int(film).to_bytes(2, "little"))
                if tick % (_TICKS_PER_TOUCH * slowdown) == 0:
                    burst += encode(Kind.HAPTIC, tick, jaws.astype("<u2").tobytes())
                if tick % (_TICKS_PER_SCAN * slowdown) == 0:
                    cells = self._hand.pressure(np.array([time_s]))
                    burst += encode(Kind.PRESSURE, tick, cells.astype("<u2").tobytes())
            self.cable.send(connection, burst)
