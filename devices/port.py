"""A serial port whose every failure is a `DeviceError` that names the device."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

import serial

_BAUD = 115200
_FAILURES: tuple[type[Exception], ...] = (OSError, ValueError)
if sys.platform != "win32":
    import termios

    # pyserial lets it through when a port can't take the settings, and it is no OSError.
    _FAILURES += (termios.error,)


class DeviceError(Exception):
    """Its text is for the operator."""


class Wire(Protocol):
    """All that a driver knows of its connection."""

    def read(self, size: int) -> bytes:
        """Returns fewer bytes, or none, once its timeout has passed."""

    def write(self, data: bytes) -> None: ...


class Port:
    def __init__(
        self, url: str, *, device: str, timeout_s: float, baud: int = _BAUD, framing: str = "8N1"
    ) -> None:
        """`url` is a path, a name such as COM3, or `socket://HOST:PORT`."""
        data_bits, parity, stop_bits = tuple(framing)
        self._name = f"The {device} on {url}"
        with self._failing_as("can't be opened"):
            self._serial = serial.serial_for_url(
                url,
                baudrate=baud,
                bytesize=int(data_bits),
                parity=parity,
                stopbits=int(stop_bits),
                timeout=timeout_s,
                write_timeout=0.5,
                exclusive=True,
            )

    def read(self, size: int) -> bytes:
        with self._failing_as("was disconnected"):
            return self._serial.read(size)

    def write(self, data: bytes) -> None:
        with self._failing_as("was disconnected"):
            self._serial.write(data)

    def close(self) -> None:
        self._serial.close()

    @contextmanager
    def _failing_as(self, what: str) -> Iterator[None]:
        try:
            yield
        except _FAILURES as error:
            raise DeviceError(f"{self._name} {what} ({error}). Check its cable and port.") from error
