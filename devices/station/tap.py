"""Keeps one of a lab's own instruments connected, and its latest readings at hand."""

import operator
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from devices.port import DeviceError
from devices.station.instrument import Instrument
from devices.station.ports import open_instrument_port
from devices.station.rig import InstrumentConfig
from devices.station.sensors import KEPT_SAMPLES, RECONNECT_S

# Opening its port may reset it, as it does an Uno.
_BOOT_S = 3.0
_SILENCE_S = 1.0
_STORABLE = range(-(2**15), 2**15)


class Reading(NamedTuple):
    stream: str
    host_s: float
    counts: tuple[int, ...]


class Tap:
    def __init__(self, config: InstrumentConfig) -> None:
        self._config = config
        self._lock = threading.Lock()
        self._readings: deque[Reading] = deque(maxlen=KEPT_SAMPLES)
        self._failed_s = 0.0
        self._name = f"The instrument {config.driver.__name__}"
        self.problem: str | None = f"{self._name} is starting."

    def run(self, ended: threading.Event) -> None:
        while not ended.is_set():
            try:
                with self.connected() as instrument:
                    for _ in self.listen(instrument):
                        if ended.is_set():
                            return
            except DeviceError as error:
                self.problem, self._failed_s = str(error), time.monotonic()
            ended.wait(RECONNECT_S)

    @contextmanager
    def connected(self) -> Iterator[Instrument]:
        with open_instrument_port(self._config) as port:
            try:
                yield self._config.driver(port)
            except Exception as error:
                # A lab's driver may fail in any way, and must not take the gripper's thread down with it.
                cause = str(error) if isinstance(error, DeviceError) else repr(error)
                self.problem, self._failed_s = f"{self._name} failed: {cause}", time.monotonic()
                raise DeviceError(self.problem) from error

    def listen(self, instrument: Instrument) -> Iterator[None]:
        """Yields after each read. `problem` is None from when every stream has been heard."""
        widths = instrument.streams
        unheard, due_s = set(widths), dict.fromkeys(widths, time.monotonic() + _BOOT_S)
        while True:
            began_s = time.monotonic()
            readings = instrument.read()
            for name, values in readings.items():
                counts = tuple(map(operator.index, values))
                if len(counts) != widths.get(name) or not all(count in _STORABLE for count in counts):
                    raise DeviceError(f"{counts[:8]} is not a reading of 16-bit counts that fits {name}.")
                with self._lock:
                    self._readings.append(Reading(name, time.monotonic(), counts))
                unheard.discard(name)
                due_s[name] = time.monotonic() + _SILENCE_S
            if silent := [name for name in widths if began_s > due_s[name]]:
                raise DeviceError(f"It sends no {silent[0]}. Check its cable, its port and its baud.")
            if not unheard:
                self.problem = None
            yield

    def between(self, from_s: float, until_s: float) -> tuple[list[Reading], str | None]:
        """The readings between two host times, and what is wrong with them."""
        with self._lock:
            readings = [each for each in self._readings if from_s <= each.host_s <= until_s]
            has_overflowed = len(self._readings) == KEPT_SAMPLES and self._readings[0].host_s > from_s
        latest_s = {each.stream: each.host_s for each in readings}
        is_whole = all(until_s - latest_s.get(name, 0) < _SILENCE_S for name in self._config.driver.streams)
        if has_overflowed or self._failed_s > from_s or not is_whole:
            return readings, f"{self._name} missed part of the grasp. Check its cable, and grasp again."
        return readings, None
