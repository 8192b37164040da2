"""Keeps the sensor board connected, and its latest samples at hand."""

import itertools
import threading
import time
from collections import deque
from contextlib import closing

import numpy as np
from numpy.typing import ArrayLike, NDArray

from devices.board.clock import ClockFit
from devices.board.driver import PORT_TIMEOUT_S, Board, Sample
from devices.port import DeviceError, Port
from devices.station.recording import BASELINE_S

RECONNECT_S = 0.5

# The longest grasp takes some 76 s, at up to 320 frames a second.
_KEPT_SAMPLES = 26_000
_CATCH_UP_S = 1.5


class Feed:
    """The samples of one run of the board, and so of one clock."""

    def __init__(self, firmware: str) -> None:
        self.firmware = firmware
        self._changed = threading.Condition()
        self._samples: deque[Sample] = deque(maxlen=_KEPT_SAMPLES)
        self._clock = ClockFit()

    def extend(self, samples: list[Sample], *, arrived_s: float) -> None:
        with self._changed:
            self._samples.extend(samples)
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

    def wait_until(self, device_s: float) -> bool:
        """False if the samples stop short of that time."""
        with self._changed:
            return self._changed.wait_for(lambda: self._samples[-1].device_s >= device_s, _CATCH_UP_S)


class Sensors:
    def __init__(self, port: str) -> None:
        self._port = port
        self.feed: Feed | None = None
        """None until there is enough for a baseline."""
        self.problem = "The sensor board is starting."
        """Why there is no feed."""

    def run(self, ended: threading.Event) -> None:
        while not ended.is_set():
            try:
                with closing(Port(self._port, device="sensor board", timeout_s=PORT_TIMEOUT_S)) as port:
                    self._listen(Board(port), ended)
            except DeviceError as error:
                self.problem = str(error)
            ended.wait(RECONNECT_S)

    def _listen(self, board: Board, ended: threading.Event) -> None:
        feed = None
        try:
            while not ended.is_set():
                if (samples := board.read()) and board.hello:
                    feed = feed or Feed(board.hello.firmware)
                    feed.extend(samples, arrived_s=time.monotonic())
                    if samples[-1].device_s > BASELINE_S:
                        self.feed = feed
        except DeviceError as error:
            # Said before the port is closed, which can take a while.
            self.problem, self.feed = str(error), None
