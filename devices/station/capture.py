"""One grasp's signals while it goes on, and its recording afterwards."""

import time
from collections import defaultdict
from typing import TypeVar

from numpy.typing import ArrayLike

from devices.board.driver import Sample
from devices.port import DeviceError
from devices.station.messages import BOARD_RATES_HZ, GraspOrder, LiveFrame, Recording, Trace
from devices.station.recording import BASELINE_S, Phase, assemble
from devices.station.rig import Rig
from devices.station.sensors import Feed, describe_missing
from devices.station.tap import Reading, Tap

Streamed = TypeVar("Streamed", Sample, Reading)

_LONGEST_TRACE = 250


class Capture:
    """It is made just before closing, and reaches back for its baseline."""

    def __init__(
        self, order: GraspOrder, rig: Rig, feed: Feed, taps: list[Tap], positions: list[tuple[float, int]]
    ) -> None:
        self.grasp = order.id
        self._rates_hz = {name: hz for name, hz in rig.board.rates_hz.items() if name in order.streams}
        self._rig = rig
        self._feed = feed
        self._taps = taps
        self._began_s = time.monotonic()
        self._phases: dict[Phase, float] = {}
        self._shown_until_s: float | None = None
        self._live_zero_s = 0.0
        self.positions = positions
        """Host time and count."""

    def mark(self, phase: Phase) -> float:
        self._phases[phase] = time.monotonic()
        return self._phases[phase]

    def next_live_frame(self) -> LiveFrame | None:
        if self._shown_until_s is None:
            self._shown_until_s = self._live_zero_s = float(self._feed.device_s(self._began_s)) - BASELINE_S
        recent = self._feed.since(self._shown_until_s - 0.1)
        fresh = [each for each in recent if each.device_s > self._shown_until_s]
        if not fresh:
            return None
        self._shown_until_s = max(each.device_s for each in fresh)
        scans = _by_stream(recent)["pressure"] if "pressure" in self._rates_hz else []
        return LiveFrame(
            grasp=self.grasp,
            time_s=round(self._shown_until_s - self._live_zero_s, 4),
            pressure=list(scans[-1].counts) if scans else [],
            traces={
                name: _trace(stream[-_LONGEST_TRACE:], self._rates_hz[name])
                for name, stream in _by_stream(fresh).items()
                if name in self._rates_hz and name != "pressure"
            },
            opening_mm=round(self._rig.gripper.calibration.opening_mm(self.positions[-1][1]), 1),
            full_scale=self._rig.board.full_scale,
        )

    def finish(self) -> Recording:
        host_s, counts = zip(*self.positions, strict=True)
        self._feed.wait_until(float(self._feed.device_s(host_s[-1])))
        # One call, so that the phases and the positions share one fit of the clock.
        device_s = self._feed.device_s([*self._phases.values(), *host_s])
        phases = dict(zip(self._phases, device_s.tolist(), strict=False))
        position_s, zero_s = device_s[len(phases) :], phases["closing"] - BASELINE_S
        samples = self._feed.since(zero_s)

        streams: dict[str, tuple[ArrayLike, ArrayLike]] = {
            name: ([each.device_s for each in stream], [each.counts for each in stream])
            for name, stream in _by_stream(samples).items()
            if name in self._rates_hz or name not in BOARD_RATES_HZ
        }
        if missing := self._rates_hz.keys() - streams.keys():
            raise DeviceError(describe_missing(missing))
        first = int(position_s.searchsorted(zero_s))
        streams["position"] = (position_s[first:], counts[first:])
        flags = {}
        for tap in self._taps:
            readings, problem = tap.between(self._phases["closing"] - BASELINE_S, host_s[-1])
            if problem:
                flags["instrument_gap"] = problem
            for name, stream in _by_stream(readings).items():
                times_s = self._feed.device_s([each.host_s for each in stream])
                streams[name] = (times_s, [each.counts for each in stream])
        return assemble(
            streams,
            phases,
            simulated=self._rig.is_simulated,
            firmware=self._feed.firmware,
            calibration=self._rig.gripper.calibration,
            flags=flags,
            rates_hz=self._rates_hz,
            full_scale=self._rig.board.full_scale,
            lost_frames=sum(each.lost_before for each in samples),
        )


def _trace(samples: list[Sample], rate_hz: float) -> Trace:
    channels = zip(*(each.counts for each in samples), strict=True)
    return Trace(rate_hz=rate_hz, channels=list(map(list, channels)))


def _by_stream(samples: list[Streamed]) -> dict[str, list[Streamed]]:
    streams = defaultdict(list)
    for sample in samples:
        streams[sample.stream].append(sample)
    return streams
