"""The board's wire format: type, sequence, microseconds, payload and CRC, stuffed and ended by a zero."""

import binascii
import struct
from dataclasses import dataclass
from enum import IntEnum

from devices.board import cobs

SEQUENCE_MODULUS = 2**16
MICROS_MODULUS = 2**32

_HEAD = struct.Struct("<BHI")
_LONGEST_FRAME = 256


class Kind(IntEnum):
    HELLO = 0
    PRESSURE = 1
    VIBRATION = 2
    THIN_FILM = 3
    HAPTIC = 4


@dataclass(frozen=True, slots=True)
class Frame:
    kind: Kind
    sequence: int
    micros: int
    payload: bytes


@dataclass(frozen=True)
class Hello:
    """The first frame after a reset: the two rates as u16, then the firmware's name and version."""

    pressure_hz: int
    vibration_hz: int
    firmware: str

    def pack(self) -> bytes:
        return struct.pack("<HH", self.pressure_hz, self.vibration_hz) + self.firmware.encode("ascii")

    @staticmethod
    def unpack(payload: bytes) -> "Hello":
        pressure_hz, vibration_hz = struct.unpack_from("<HH", payload)
        return Hello(pressure_hz, vibration_hz, payload[4:].decode("ascii", "replace").rstrip("\0"))


_PAYLOAD_SIZES = {
    Kind.HELLO: range(4, 65),
    Kind.PRESSURE: [72],
    Kind.VIBRATION: [2],
    Kind.THIN_FILM: [2],
    Kind.HAPTIC: [4],
}


def encode(frame: Frame) -> bytes:
    body = _HEAD.pack(frame.kind, frame.sequence, frame.micros) + frame.payload
    return cobs.encode(body + _crc(body)) + b"\0"


class FrameReader:
    """Takes bytes in any pieces. It counts a bad frame, and resumes after the next zero."""

    def __init__(self) -> None:
        self._unfinished = b""
        self.bad_frames = 0

    def feed(self, data: bytes) -> list[Frame]:
        *finished, rest = (self._unfinished + data).split(b"\0")
        # Text from the wrong sketch has no zeros, and would otherwise pile up for ever.
        self._unfinished = rest[-_LONGEST_FRAME:]
        frames = []
        for stuffed in filter(None, finished):
            try:
                frames.append(_decode(stuffed))
            except ValueError:
                self.bad_frames += 1
        return frames


def _decode(stuffed: bytes) -> Frame:
    plain = cobs.decode(stuffed)
    body, crc = plain[:-2], plain[-2:]
    if len(body) < _HEAD.size or _crc(body) != crc:
        raise ValueError("The checksum is wrong.")
    kind, sequence, micros = _HEAD.unpack_from(body)
    frame = Frame(Kind(kind), sequence, micros, body[_HEAD.size :])
    if len(frame.payload) not in _PAYLOAD_SIZES[frame.kind]:
        raise ValueError("The payload's size is wrong for its type.")
    return frame


def _crc(body: bytes) -> bytes:
    return binascii.crc_hqx(body, 0xFFFF).to_bytes(2, "little")
