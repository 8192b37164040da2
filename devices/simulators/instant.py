"""A simulated grasp with no wire and no waiting, for filling a demonstration study."""

import math
from collections.abc import Collection

import numpy as np

from devices.gripper.units import FORCE_N, SPEED_MM_S, STOCK_FINGERS
from devices.simulators.fruit import imagine
from devices.simulators.hand import FIRMWARE, PRESSURE_HZ, Hand, SensorFault
from devices.station.messages import USUAL_SENSORS, GraspSettings, Recording, Specimen, board_rates_hz
from devices.station.recording import BASELINE_S, POSITION_PERIOD_S, assemble


def record_grasp(
    specimen: Specimen,
    settings: GraspSettings,
    *faults: SensorFault,
    streams: Collection[str] = USUAL_SENSORS,
) -> Recording:
    """The same specimen and settings give the same recording."""
    noise_seed = specimen.seed * 1009 + specimen.squeezes
    hand = Hand(noise_seed=noise_seed)
    hand.faults.update(faults)
    hand.place(imagine(specimen))
    stalled_s, _ = hand.move(BASELINE_S, 0, speed_mm_s=settings.speed_mm_s, force_n=settings.force_n)
    holding_s = _next_poll_s(stalled_s)
    opening_s = holding_s + settings.hold_s
    opened_s, _ = hand.move(
        opening_s, STOCK_FINGERS.stroke_mm, speed_mm_s=SPEED_MM_S.high, force_n=FORCE_N.high
    )
    end_s = _next_poll_s(opened_s) + POSITION_PERIOD_S

    # The board runs freely, so a grasp begins anywhere between two of its scans.
    lag_s = np.random.default_rng(noise_seed % 2**64).uniform(0, 1 / PRESSURE_HZ)
    rates_hz = board_rates_hz(streams)
    times_s = {name: np.arange(lag_s % (1 / hz), end_s, hand.slowdown / hz) for name, hz in rates_hz.items()}
    sensors = {"pressure": hand.pressure, "vibration": hand.vibration, "haptic": hand.haptic}
    position_s = np.arange(0, end_s, POSITION_PERIOD_S)
    return assemble(
        {
            **{name: (at_s, sensors[name](at_s)) for name, at_s in times_s.items()},
            "position": (position_s, list(map(STOCK_FINGERS.count, hand.opening_mm(position_s).tolist()))),
        },
        {"closing": BASELINE_S, "holding": holding_s, "opening": opening_s},
        simulated=True,
        firmware=FIRMWARE,
        calibration=STOCK_FINGERS,
        flags={},
        rates_hz=rates_hz,
    )


def _next_poll_s(time_s: float) -> float:
    return math.ceil(time_s / POSITION_PERIOD_S) * POSITION_PERIOD_S
