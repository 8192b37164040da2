"""Reads a balance. It never tares, zeroes or calibrates one."""

import re
import time
from collections.abc import Callable

from devices.balance.makes import Make, UnsteadyError
from devices.port import DeviceError, Wire

# Several characters' time even at 1200 baud, so that a line under way is never taken for silence.
PORT_TIMEOUT_S = 0.06

_READ_SIZE = 4096
_LONGEST_LINE = 200
_LINE_END = re.compile(rb"[\r\n]")
_ACKNOWLEDGEMENT = b"\x06"


class Balance:
    def __init__(self, wire: Wire, make: Make, *, clock: Callable[[], float] = time.monotonic) -> None:
        self._wire = wire
        self._make = make
        self._clock = clock

    def read_stable_g(self, within_s: float) -> float:
        deadline_s = self._clock() + within_s
        failure = DeviceError(
            "The balance did not answer. Check that it is on and steady, its cable, and the make and "
            "serial settings."
        )
        while self._clock() < deadline_s:
            if line := self._ask(deadline_s):
                try:
                    return self._make.grams(line)
                except UnsteadyError as error:
                    failure = error
        raise failure

    def _ask(self, deadline_s: float) -> str | None:
        # What it printed unasked is of an earlier load, and the rest of such a line lacks its first digits.
        unasked = self._wire.read(_READ_SIZE).replace(_ACKNOWLEDGEMENT, b"")
        is_in_old_line = bool(_LINE_END.split(unasked)[-1])
        self._wire.write(self._make.request)
        unfinished = b""
        while self._clock() < deadline_s:
            data = self._wire.read(_READ_SIZE).replace(_ACKNOWLEDGEMENT, b"")
            *lines, unfinished = _LINE_END.split(unfinished + data)
            if lines and is_in_old_line:
                lines, is_in_old_line = lines[1:], False
            if line := next(filter(bytes.strip, lines), None):
                return line.decode("latin-1")
            if len(unfinished) > _LONGEST_LINE:
                raise DeviceError("The balance sends bytes that form no line. Check the serial settings.")
        return None
