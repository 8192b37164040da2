"""Reads a lab's own sketch that prints comma-separated lines. It has not met a real board."""

import re
import time
from collections.abc import Callable

from devices.board.driver import READ_SIZE, Sample, Watchdog, timer_step
from devices.board.frames import Hello
from devices.board.line_format import Line, LineFormat
from devices.port import DeviceError, Wire

__all__ = ["Line", "LineBoard", "LineFormat"]

_INTEGER = re.compile(rb"[-+]?[0-9]{1,10}")
_STORABLE = range(-(2**15), 2**15)
_LONGEST_LINE = 1200
_TICKS_PER_S = {"ms": 1_000, "us": 1_000_000}
# Lines have no checksum, so a leap in time is taken for a garbled digit or a restart.
_LONGEST_LEAP_S = 1.0
# What comes just after opening was printed before the reset that opening causes.
_STALE_S = 0.1
# As much as the fit of host time to board time can follow.
_RATE_TOLERANCE = 0.01
_RATE_SLACK_S = 0.5


class LineBoard:
    """One run of the board. `hello` is set once every stream comes. After a `DeviceError`, open again."""

    def __init__(
        self, wire: Wire, line_format: LineFormat, *, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._wire = wire
        self._format = line_format
        self._rates_hz = line_format.rates_hz
        self._clock = clock
        self._watchdog = Watchdog(clock)
        self._stale_until_s = clock() + _STALE_S
        self._unfinished = self._last_bad = b""
        self._is_at_line_start = False
        self._heard: set[str] = set()
        self._bad_since_good = 0
        self._timer: int | None = None
        self._ticks = 0
        self._latest_ticks: dict[Line, int] = {}
        self._sequences: dict[Line | None, int] = {}
        self._first_heard: tuple[float, int] | None = None
        self.hello: Hello | None = None
        self.bad_lines = 0

    def read(self) -> list[Sample]:
        """What arrives within the wire's timeout."""
        began_s = self._clock()
        data = self._wire.read(READ_SIZE)
        samples = [] if began_s < self._stale_until_s else self._feed(data)
        # Every stream has to keep coming: one line of several may be all that fits the format.
        self._heard |= {sample.stream for sample in samples}
        if len(self._heard) == len(self._rates_hz):
            self._heard.clear()
            self._watchdog.feed()
            pressure_hz, vibration_hz = (self._rates_hz.get(name, 0) for name in ("pressure", "vibration"))
            self.hello = Hello(round(pressure_hz), round(vibration_hz), "text lines")
            # A full read means a backlog, behind which the host's clock says nothing.
            if not self._format.time_unit and len(data) < READ_SIZE:
                self._check_rate(began_s)
        elif self._watchdog.is_overdue_at(began_s):
            raise DeviceError(self._why_overdue())
        return samples if self.hello else []

    def _feed(self, data: bytes) -> list[Sample]:
        *finished, rest = re.split(rb"[\r\n]", self._unfinished + data)
        self._unfinished = rest[: _LONGEST_LINE + 1]
        if finished and not self._is_at_line_start:
            # The first may have lost a leading digit and still have all its columns.
            self._is_at_line_start, finished = True, finished[1:]
        samples = []
        for text in filter(None, finished):
            try:
                samples += self._accept(*self._parse(text))
            except ValueError:
                self.bad_lines += 1
                self._bad_since_good += 1
                self._last_bad = text
        return samples

    def _parse(self, text: bytes) -> tuple[Line, dict[int, int]]:
        fields = [field.strip() for field in text.rstrip().removesuffix(b",").split(b",")]
        for line in self._format.lines:
            if (
                len(text) <= _LONGEST_LINE
                and len(fields) == line.width
                and (not line.tag or fields[0] == line.tag.encode())
                and all(_INTEGER.fullmatch(fields[column - 1]) for column in line.named)
            ):
                return line, {column: int(fields[column - 1]) for column in line.named}
        raise ValueError("It fits no line of the format.")

    def _accept(self, line: Line, values: dict[int, int]) -> list[Sample]:
        streams = {name: tuple(values[each] for each in named) for name, named in line.streams.items()}
        if not all(count in _STORABLE for counts in streams.values() for count in counts):
            raise ValueError("A count is too large to be one.")

        counter = line if self._format.sequence_per_line else None
        lost = self._bad_since_good if self._latest_ticks else 0
        if line.sequence:
            expected = self._sequences.get(counter, values[line.sequence] - 1) + 1
            lost = (values[line.sequence] - expected) % self._format.sequence_modulus

        timer = values[line.time] if line.time else None
        ticks = self._ticks + self._step(line, timer, lost)
        if ticks <= self._latest_ticks.get(line, ticks - 1):
            raise ValueError("Its time is not after that of the last line of its kind.")

        self._timer, self._ticks, self._latest_ticks[line], self._bad_since_good = timer, ticks, ticks, 0
        if line.sequence:
            self._sequences[counter] = values[line.sequence]
        return [
            Sample(name, ticks / self._ticks_per_s, counts, lost_before=0 if place else lost)
            for place, (name, counts) in enumerate(streams.items())
        ]

    def _step(self, line: Line, timer: int | None, lost: int) -> int:
        if not self._latest_ticks:
            return 0
        if timer is None or self._timer is None:
            # The film's lines are the clock, and a scan takes the time of the latest. Counting each kind
            # by itself would let the streams drift apart. Lost lines are taken to have been film.
            is_film = line is self._format.clock_line
            is_film_counter = is_film or not self._format.sequence_per_line
            return is_film + (lost if is_film_counter and lost < self._ticks_per_s else 0)
        step = timer_step(self._timer, timer)
        if abs(step) > _LONGEST_LEAP_S * self._ticks_per_s:
            raise ValueError("Its time leaps.")
        return step

    @property
    def _ticks_per_s(self) -> float:
        unit = self._format.time_unit
        return _TICKS_PER_S[unit] if unit else self._format.clock_line.rate_hz

    def _check_rate(self, began_s: float) -> None:
        first_s, first_ticks = self._first_heard = self._first_heard or (self._clock(), self._ticks)
        lines = self._ticks - first_ticks
        least_s, most_s = began_s - first_s, self._clock() - first_s
        slack_s = _RATE_SLACK_S + _RATE_TOLERANCE * most_s
        if least_s > _RATE_SLACK_S and not least_s - slack_s < lines / self._ticks_per_s < most_s + slack_s:
            raise DeviceError(
                f"The sensor board prints {lines / most_s:.1f} film readings a second, but its rate_hz is "
                f"{self._ticks_per_s:g}. Correct that, or have the sketch print its time."
            )

    def _why_overdue(self) -> str:
        if self.hello:
            return "The sensor board has fallen silent or restarted. Check its power and its cable."
        missing = " or ".join(name for name in self._rates_hz if name not in self._heard)
        example = f", such as {heard[:60]!r}" if (heard := self._last_bad or self._unfinished) else ""
        return (
            f"The sensor board printed no {missing} line that fits its format ({self.bad_lines} did not"
            f"{example}). Check its port, its baud and the columns."
        )
