"""One grasp's signals while it goes on, and its recording afterwards."""

import time
from collections import defaultdict
from typing import TypeVar
from uuid import UUID

from numpy.typing import ArrayLike

from devices.board.driver import Sample
from devices.port import DeviceError
from devices.station.messages import LiveFrame, Recording
from devices.station.recording import BASELINE_S, Phase, assemble
from devices.station.rig import Rig
from devices.station.sensors import Feed
from devices.station.tap import Reading, Tap

Streamed = TypeVar("Streamed", Sample, Reading)

_LIVE_VIBRATION_LIMIT = 400


class Capture:
    """It is made just before closing, and reaches back for its baseline."""

    def __init__(
        self, grasp: UUID, rig: Rig, feed: Feed, taps: list[Tap], positions: list[tuple[float, int]]
    ) -> None:
        self.grasp = grasp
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
        streams = _by_stream(self._feed.since(self._shown_until_s - 0.1))
        film = [each for each in streams["vibration"] if each.device_s > self._shown_until_s]
        if not (film and streams["pressure"]):
            return None
        self._shown_until_s = film[-1].device_s
        return LiveFrame(
            grasp=self.grasp,
            time_s=round(self._shown_until_s - self._live_zero_s, 4),
            pressure=list(streams["pressure"][-1].counts),
            vibration=[each.counts[0] for each in film[-_LIVE_VIBRATION_LIMIT:]],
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
        }
        if missing := {"pressure", "vibration"} - streams.keys():
            raise DeviceError(f"The sensor board sent no {' or '.join(sorted(missing))}. Check its firmware.")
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
            rates_hz=self._rig.board.rates_hz,
            full_scale=self._rig.board.full_scale,
            lost_frames=sum(each.lost_before for each in samples),
        )


def _by_stream(samples: list[Streamed]) -> dict[str, list[Streamed]]:
    streams = defaultdict(list)
    for sample in samples:
        streams[sample.stream].append(sample)
    return streams
