"""The two Modbus RTU functions that the gripper needs."""

import struct
import time

from devices.port import DeviceError, Wire

READ_REGISTERS = 0x03
WRITE_REGISTERS = 0x10
PORT_TIMEOUT_S = 0.02

_GAP_S = 0.005
_REPLY_TIMEOUT_S = 0.5


def seal(body: bytes) -> bytes:
    """Appends the CRC-16/MODBUS."""
    crc = 0xFFFF
    for byte in body:
        crc ^= byte
        for _ in range(8):
            crc = (crc >> 1) ^ 0xA001 if crc & 1 else crc >> 1
    return body + crc.to_bytes(2, "little")


def is_sealed(frame: bytes) -> bool:
    return seal(frame[:-2]) == frame


class Modbus:
    """Each request is sent once. Whether one may be repeated is for the caller to say."""

    def __init__(self, wire: Wire, *, unit: int) -> None:
        self._wire = wire
        self._unit = unit
        self._quiet_until_s = 0.0

    def read(self, address: int, count: int) -> bytes:
        request = struct.pack(">BBHH", self._unit, READ_REGISTERS, address, count)
        return self._exchange(request, reply_head=request[:2] + bytes([2 * count]), data_size=2 * count)

    def write(self, address: int, data: bytes) -> None:
        head = struct.pack(">BBHH", self._unit, WRITE_REGISTERS, address, len(data) // 2)
        self._exchange(head + bytes([len(data)]) + data, reply_head=head, data_size=0)

    def _exchange(self, request: bytes, *, reply_head: bytes, data_size: int) -> bytes:
        time.sleep(max(self._quiet_until_s - time.monotonic(), 0))
        self._wire.write(seal(request))
        size = len(reply_head) + data_size + 2
        deadline_s = time.monotonic() + _REPLY_TIMEOUT_S
        heard, is_late = b"", False
        # Sliding along skips line noise, and the rest of an earlier reply that came too late.
        while not (len(reply := heard[-size:]) == size and reply.startswith(reply_head) and is_sealed(reply)):
            if is_late:
                raise DeviceError(
                    f"The gripper's reply was garbled ({heard[-24:].hex(' ')}). Check its RS-485 wiring."
                    if heard
                    else "The gripper does not answer. Check its power and its cable."
                )
            # After a stall of this PC, the reply may be waiting: only a read begun late is the last.
            is_late = time.monotonic() > deadline_s
            heard += self._wire.read(max(size - len(heard), 1))
        self._quiet_until_s = time.monotonic() + _GAP_S
        return reply[len(reply_head) : -2]
