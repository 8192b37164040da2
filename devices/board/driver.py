"""Reads the sensor board, and never writes to it. It has not met a real board."""

import struct
import time
from collections.abc import Callable
from dataclasses import dataclass

from devices.board.frames import MICROS_MODULUS, SEQUENCE_MODULUS, Frame, FrameReader, Hello, Kind
from devices.port import DeviceError, Wire

PORT_TIMEOUT_S = 0.02

# Opening the port resets an Uno, whose bootloader then takes over a second.
_BOOT_S = 3.0
_SILENCE_S = 1.0


@dataclass(frozen=True, slots=True)
class Sample:
    stream: str
    device_s: float
    """Since the board's hello, free of its timer's wrap."""
    counts: tuple[int, ...]
    lost_before: int
    """Frames of any stream that went missing just before this one."""


class Board:
    """One run of the board, from its hello on. After a `DeviceError`, open the port again."""

    def __init__(self, wire: Wire, *, clock: Callable[[], float] = time.monotonic) -> None:
        self._wire = wire
        self._clock = clock
        self._reader = FrameReader()
        self._deadline_s = clock() + _BOOT_S
        self._previous: Frame | None = None
        self._elapsed_micros = 0
        self.hello: Hello | None = None

    def read(self) -> list[Sample]:
        """What arrives within the wire's timeout."""
        # Judged by when we began to listen, so that a stall of the host is not blamed on the board.
        is_overdue = self._clock() > self._deadline_s
        frames = self._reader.feed(self._wire.read(4096))
        samples = [sample for frame in frames if (sample := self._accept(frame))]
        if frames and self.hello:
            self._deadline_s = self._clock() + _SILENCE_S
        elif is_overdue and self.hello:
            raise DeviceError("The sensor board has fallen silent. Check its cable.")
        elif is_overdue:
            raise DeviceError(
                f"The sensor board sent no hello within {_BOOT_S:g} s ({self._reader.bad_frames} unreadable "
                "frames). Check its port and its firmware."
            )
        return samples

    def _accept(self, frame: Frame) -> Sample | None:
        previous = self._previous
        if frame.kind is Kind.HELLO:
            if self.hello:
                raise DeviceError("The sensor board restarted. Check its power and its cable.")
            self.hello, self._previous = Hello.unpack(frame.payload), frame
            return None
        if previous is None:
            return None  # Left in the adapter from before the reset.
        self._previous = frame
        # Signed, since a scan of the array is sent after film readings that were taken during it.
        half = MICROS_MODULUS // 2
        self._elapsed_micros += (frame.micros - previous.micros + half) % MICROS_MODULUS - half
        return Sample(
            stream=frame.kind.name.lower(),
            device_s=self._elapsed_micros / 1e6,
            # Counts are 10-bit, so reading them as signed changes none, and whatever comes can be stored.
            counts=struct.unpack(f"<{len(frame.payload) // 2}h", frame.payload),
            lost_before=(frame.sequence - previous.sequence - 1) % SEQUENCE_MODULUS,
        )
