"""Reads the sensor board, and never writes to it. It has not met a real board."""

import struct
import time
from collections.abc import Callable
from dataclasses import dataclass

from devices.board.frames import MICROS_MODULUS, SEQUENCE_MODULUS, Frame, FrameReader, Hello, Kind
from devices.port import DeviceError, Wire

PORT_TIMEOUT_S = 0.02
READ_SIZE = 4096

# Opening the port resets an Uno, whose bootloader then takes over a second.
_BOOT_S = 3.0
_SILENCE_S = 1.0
# A scan of the array is sent after film readings that were taken during it, but never this long after.
_LATEST_MICROS = 500_000


@dataclass(frozen=True, slots=True)
class Sample:
    stream: str
    device_s: float
    """Since the board's hello, free of its timer's wrap."""
    counts: tuple[int, ...]
    lost_before: int
    """Frames of any stream that went missing just before this one."""


def timer_step(earlier: int, later: int) -> int:
    """The signed difference of two readings of a 32-bit timer, across its wrap."""
    half = MICROS_MODULUS // 2
    return (later - earlier + half) % MICROS_MODULUS - half


class Watchdog:
    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._deadline_s = clock() + _BOOT_S

    def feed(self) -> None:
        self._deadline_s = self._clock() + _SILENCE_S

    def is_overdue_at(self, began_s: float) -> bool:
        """Judged by when a read began, so that a stall of the host is not blamed on the board."""
        return began_s > self._deadline_s


class Board:
    """One run of the board, from the first hello heard. After a `DeviceError`, open the port again."""

    def __init__(self, wire: Wire, *, clock: Callable[[], float] = time.monotonic) -> None:
        self._wire = wire
        self._clock = clock
        self._reader = FrameReader()
        self._watchdog = Watchdog(clock)
        self._previous: Frame | None = None
        self._elapsed_micros = 0
        self._lost = 0
        self.hello: Hello | None = None

    def read(self) -> list[Sample]:
        """What arrives within the wire's timeout."""
        is_overdue = self._watchdog.is_overdue_at(self._clock())
        frames = self._reader.feed(self._wire.read(READ_SIZE))
        samples = [sample for frame in frames if (sample := self._accept(frame))]
        if frames and self.hello:
            self._watchdog.feed()
        elif is_overdue and self.hello:
            raise DeviceError("The sensor board has fallen silent. Check its cable.")
        elif is_overdue:
            raise DeviceError(
                f"The sensor board sent no hello within {_BOOT_S:g} s ({self._reader.bad_frames} unreadable "
                "frames). Check its port and its firmware."
            )
        return samples

    def _accept(self, frame: Frame) -> Sample | None:
        previous, is_hello = self._previous, frame.kind is Kind.HELLO
        if previous is None:
            if is_hello:
                self.hello, self._previous = Hello.unpack(frame.payload), frame
            return None
        step_micros = timer_step(previous.micros, frame.micros)
        # The hello is repeated for a host that missed it. The one at boot is number zero, and out of step.
        is_boot = is_hello and frame.sequence == 0 and not 0 < step_micros < _LATEST_MICROS
        if is_boot or step_micros < -_LATEST_MICROS:
            raise DeviceError("The sensor board restarted. Check its power and its cable.")
        self._previous = frame
        self._elapsed_micros += step_micros
        self._lost += (frame.sequence - previous.sequence - 1) % SEQUENCE_MODULUS
        if is_hello:
            return None
        lost, self._lost = self._lost, 0
        return Sample(
            stream=frame.kind.name.lower(),
            device_s=self._elapsed_micros / 1e6,
            # Counts are 10-bit, so reading them as signed changes none, and whatever comes can be stored.
            counts=struct.unpack(f"<{len(frame.payload) // 2}h", frame.payload),
            lost_before=lost,
        )
