"""A sensor board as its serial line shows it."""

import itertools
import socket
import threading
import time

import numpy as np

from devices.board import frames
from devices.board.frames import MICROS_MODULUS, SEQUENCE_MODULUS, Frame, Hello, Kind
from devices.simulators.hand import FIRMWARE, PRESSURE_HZ, VIBRATION_HZ, Hand

# pyserial empties its input just after connecting, which would swallow a prompter hello.
_BOOT_S = 0.2
_TICKS_PER_SCAN = VIBRATION_HZ // PRESSURE_HZ
_TICKS_PER_SEND = 5
# A ceramic resonator, 2000 ppm slow.
_CLOCK_RATE = 0.998


class SimulatedBoard:
    """Each connection resets it, as opening the port resets an Uno."""

    def __init__(self, hand: Hand) -> None:
        self._hand = hand

    def converse(self, connection: socket.socket, ended: threading.Event) -> None:
        ended.wait(_BOOT_S)
        booted_s = time.monotonic()
        sequence = itertools.count()

        def encode(kind: Kind, tick: int, payload: bytes) -> bytes:
            micros = tick * 1_000_000 // VIBRATION_HZ % MICROS_MODULUS
            return frames.encode(Frame(kind, next(sequence) % SEQUENCE_MODULUS, micros, payload))

        connection.sendall(encode(Kind.HELLO, 0, Hello(PRESSURE_HZ, VIBRATION_HZ, FIRMWARE).pack()))
        for first in itertools.count(1, _TICKS_PER_SEND):
            ticks = range(first, first + _TICKS_PER_SEND)
            times_s = booted_s + np.array(ticks) / (VIBRATION_HZ * _CLOCK_RATE)
            if ended.wait(times_s[-1] - time.monotonic()):
                return
            burst = b""
            for tick, time_s, film in zip(ticks, times_s, self._hand.vibration(times_s), strict=True):
                burst += encode(Kind.VIBRATION, tick, int(film).to_bytes(2, "little"))
                if tick % _TICKS_PER_SCAN == 0:
                    cells = self._hand.pressure(np.array([time_s]))
                    burst += encode(Kind.PRESSURE, tick, cells.astype("<u2").tobytes())
            connection.sendall(burst)
