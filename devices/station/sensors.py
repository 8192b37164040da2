"""Keeps the sensor board connected, and its latest samples at hand."""

import itertools
import threading
import time
from collections import deque

import numpy as np
from numpy.typing import ArrayLike, NDArray

from devices.board.clock import ClockFit
from devices.board.driver import Board, Sample
from devices.board.lines import LineBoard
from devices.port import DeviceError
from devices.station.messages import SIMULATED_FIRMWARE
from devices.station.ports import open_board
from devices.station.recording import BASELINE_S
from devices.station.rig import Rig

RECONNECT_S = 0.5

# The longest grasp takes some 76 s, at up to 750 samples a second.
KEPT_SAMPLES = 60_000
_CATCH_UP_S = 1.5


class Feed:
    """The samples of one run of the board, and so of one clock."""

    def __init__(self, firmware: str) -> None:
        self.firmware = firmware
        self._changed = threading.Condition()
        self._samples: deque[Sample] = deque(maxlen=KEPT_SAMPLES)
        self._clock = ClockFit()
        self._failure: str | None = None
        self.streams: set[str] = set()
        """Those that it has sent so far."""

    def extend(self, samples: list[Sample], *, arrived_s: float) -> None:
        with self._changed:
            self._samples.extend(samples)
            self.streams.update(each.stream for each in samples)
            self._clock.observe(device_s=samples[-1].device_s, host_s=arrived_s)
            self._changed.notify_all()

    def device_s(self, host_s: ArrayLike) -> NDArray[np.float64]:
        with self._changed:
            return self._clock.device_s(host_s)

    def since(self, device_s: float) -> list[Sample]:
        with self._changed:
            # A scan may be stamped before the film readings that were sent ahead of it.
            recent = itertools.takewhile(lambda each: each.device_s > device_s - 0.1, reversed(self._samples))
            return [each for each in recent if each.device_s > device_s][::-1]

    def fail(self, cause: str) -> None:
        with self._changed:
            self._failure = cause
            self._changed.notify_all()

    def wait_until(self, device_s: float) -> None:
        """Raises if the samples stop short of that time."""
        with self._changed:
            self._changed.wait_for(
                lambda: self._failure or self._samples[-1].device_s >= device_s, _CATCH_UP_S
            )
            if self._samples[-1].device_s < device_s:
                cause = self._failure or "Check its cable."
                raise DeviceError(f"The sensor board stopped during the grasp. {cause}")


def firmware_of(board: Board | LineBoard, rig: Rig) -> str:
    """Of a board that has sent a sample. It refuses a simulator whose data would be marked as real."""
    assert board.hello
    if board.hello.firmware == SIMULATED_FIRMWARE and not rig.is_simulated:
        raise DeviceError("The sensor board is a simulator. Add simulated = true to the configuration.")
    return board.hello.firmware


def describe_missing(streams: set[str]) -> str:
    return f"The sensor board sends no {' or '.join(sorted(streams))} readings. Check its firmware."


class Sensors:
    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self.feed: Feed | None = None
        """None until there is enough for a baseline."""
        self.problem = "The sensor board is starting."
        """Why there is no feed."""

    def run(self, ended: threading.Event) -> None:
        while not ended.is_set():
            try:
                with open_board(self._rig.board) as board:
                    self._listen(board, ended)
            except DeviceError as error:
                self.problem = str(error)
            ended.wait(RECONNECT_S)

    def _listen(self, board: Board | LineBoard, ended: threading.Event) -> None:
        feed = None
        try:
            while not ended.is_set():
                if samples := board.read():
                    feed = feed or Feed(firmware_of(board, self._rig))
                    feed.extend(samples, arrived_s=time.monotonic())
                    if samples[-1].device_s <= BASELINE_S:
                        continue
                    if missing := self._rig.board.rates_hz.keys() - feed.streams:
                        self.problem = describe_missing(missing)
                    else:
                        self.feed = feed
        except DeviceError as error:
            # Said before the port is closed, which can take a while.
            self.problem, self.feed = str(error), None
            if feed:
                feed.fail(self.problem)
