"""Turns what the devices reported during a grasp into the trial that the server stores."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from devices.gripper.units import Calibration
from devices.station.checks import checked
from devices.station.messages import FULL_SCALE, Recording, Stream

BASELINE_S = 0.25
POSITION_PERIOD_S = 0.02

Phase = Literal["closing", "holding", "opening"]


def assemble(
    streams: Mapping[str, tuple[ArrayLike, ArrayLike]],
    phases: Mapping[Phase, float],
    *,
    simulated: bool,
    firmware: str,
    calibration: Calibration,
    flags: Mapping[str, str],
    rates_hz: Mapping[str, float],
    full_scale: int = FULL_SCALE,
    lost_frames: int = 0,
) -> Recording:
    """Each stream is its times and its counts. All times are on one clock, whose zero is moved here."""
    zero_s = phases["closing"] - BASELINE_S
    recording = Recording(
        streams={name: _stream(np.subtract(times, zero_s), rows) for name, (times, rows) in streams.items()},
        phases={phase: round(time_s - zero_s, 6) for phase, time_s in phases.items()},
        simulated=simulated,
        firmware=firmware,
        calibration=asdict(calibration),
        rates_hz=dict(rates_hz),
        full_scale=full_scale,
        lost_frames=lost_frames,
        flags=dict(flags),
    )
    return checked(recording)


def _stream(times_s: ArrayLike, counts: ArrayLike) -> Stream:
    rounded_s = np.round(np.asarray(times_s, dtype=float), 6)
    return Stream(time_s=rounded_s.tolist(), values=np.reshape(counts, (len(rounded_s), -1)).tolist())
