"""Two fingers, their sensors and the fruit between them, as functions of time.

Nothing here ticks: a move lays out its whole path, so any moment can be read in any order.
"""

import math
import threading
from collections import deque
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from devices.gripper.units import STOCK_FINGERS
from devices.simulators.fruit import HAPTIC_HZ, Fruit
from devices.station.messages import FULL_SCALE, SIMULATED_FIRMWARE

Times = NDArray[np.float64]
Counts = NDArray[np.int64]

SensorFault = Literal[
    "dead_cell", "stuck_cell", "flat_film", "saturation", "wrong_rate", "no_fruit", "off_centre", "mute_jaw"
]

FIRMWARE = SIMULATED_FIRMWARE
PRESSURE_HZ = 20
VIBRATION_HZ = 200

_CELL_MM = (np.indices((6, 6)).reshape(2, 36).T - 2.5) * 5.0
_CELLS = np.random.default_rng(0)
_CELL_GAIN = _CELLS.normal(1, 0.04, 36)
_CELL_OFFSET = _CELLS.uniform(8, 20, 36)
_HALF_SCALE_N = 2.5
_PAD_SPREAD_MM = 3.0
_JAW_OFFSET = 30
_JAW_SEATED_MM = 3.0
_FILM_BIAS = 512
_FILM_SWING = 480
_FILM_SETTLES_S = 0.025
# However soft it is, its flesh has to go somewhere.
_THINNEST_SHARE = 0.3
_FAULTY_CELL = 14
_OFF_CENTRE_MM = 14


class Hand:
    def __init__(self, *, noise_seed: int = 0) -> None:
        self._lock = threading.RLock()
        self._noise = np.random.default_rng(noise_seed % 2**64)
        self._placed: Fruit | None = None
        self._path = deque([(0.0, STOCK_FINGERS.stroke_mm)], maxlen=8)
        self._knocks: deque[tuple[float, float]] = deque(maxlen=8)
        self._touched_s = 0.0
        self._let_go_s = math.inf
        self.faults: set[SensorFault] = set()

    @property
    def slowdown(self) -> int:
        """How many of the board's periods pass between two of its readings."""
        return 2 if "wrong_rate" in self.faults else 1

    @property
    def _fruit(self) -> Fruit | None:
        return None if "no_fruit" in self.faults else self._placed

    def place(self, fruit: Fruit) -> None:
        with self._lock:
            self._placed = fruit

    def move(self, now_s: float, to_mm: float, *, speed_mm_s: float, force_n: float) -> tuple[float, bool]:
        """Returns when the fingers will stand still, and whether the fruit is what stops them."""
        with self._lock:
            from_mm = self.halt(now_s)
            fruit, end_mm = self._fruit, to_mm
            if fruit:
                stall_mm = fruit.diameter_mm - (force_n / fruit.stiffness) ** (2 / 3)
                end_mm = max(to_mm, min(max(stall_mm, _THINNEST_SHARE * fruit.diameter_mm), from_mm))
            end_s = now_s + abs(end_mm - from_mm) / speed_mm_s
            self._path.append((end_s, end_mm))
            if fruit and min(from_mm, end_mm) < fruit.diameter_mm <= max(from_mm, end_mm):
                crossing_s = now_s + abs(fruit.diameter_mm - from_mm) / speed_mm_s
                jolt = 120 * np.sqrt(speed_mm_s / 50 * fruit.stiffness / 1.8)
                if end_mm < from_mm:
                    self._touched_s, self._let_go_s = crossing_s, math.inf
                    self._knocks.clear()
                    self._knocks.extend([(crossing_s, jolt), (end_s, -jolt)])
                else:
                    self._let_go_s = crossing_s
                    self._knocks.append((crossing_s, -jolt / 2))
            return end_s, end_mm > to_mm

    def halt(self, now_s: float) -> float:
        """Drops what was still to come, and returns the opening."""
        with self._lock:
            opening_mm = float(self.opening_mm(np.array([now_s]))[0])
            for future in (self._path, self._knocks):
                while future and future[-1][0] > now_s:
                    future.pop()
            self._path.append((now_s, opening_mm))
            return opening_mm

    def opening_mm(self, times_s: Times) -> Times:
        with self._lock:
            path_s, path_mm = zip(*self._path, strict=True)
        return np.asarray(np.interp(times_s, path_s, path_mm))

    def pressure(self, times_s: Times) -> Counts:
        """A row of 36 cells for each time."""
        with self._lock:
            cell_n = np.zeros((len(times_s), 36))
            if fruit := self._fruit:
                # A sphere's patch of contact grows with the root of its dent; the pad blurs it.
                dent_mm = self._squeeze_mm(fruit, times_s) / 2
                spread_mm2 = _PAD_SPREAD_MM**2 + fruit.diameter_mm / 2 * dent_mm / 4
                centre_mm = (_OFF_CENTRE_MM, 0) if "off_centre" in self.faults else fruit.centre_mm
                distance_mm2 = ((_CELL_MM - centre_mm) ** 2).sum(axis=1)
                share = np.exp(-distance_mm2 / (2 * spread_mm2[:, None]))
                cell_n = self._force_n(fruit, times_s)[:, None] * share / share.sum(axis=1, keepdims=True)
            # A resistive cell in a divider flattens as its load grows.
            gain = _CELL_GAIN * (6000 if "saturation" in self.faults else 900)
            counts = self._digitise(_CELL_OFFSET + gain * cell_n / (cell_n + _HALF_SCALE_N), 2.5)
            if "dead_cell" in self.faults:
                counts[:, _FAULTY_CELL] = 0
            if "stuck_cell" in self.faults:
                counts[:, _FAULTY_CELL + 1] = 600
            return counts

    def vibration(self, times_s: Times) -> Counts:
        """The film feels only change: the force's slope, the fruit's ringing and the motor's hum."""
        with self._lock:
            step_s = 1 / VIBRATION_HZ
            is_moving = self.opening_mm(times_s) != self.opening_mm(times_s - step_s)
            level = is_moving * self._noise.normal(0, 6, len(times_s))
            if fruit := self._fruit:
                level += 40 * (self._force_n(fruit, times_s) - self._force_n(fruit, times_s - step_s))
                for knock_s, jolt in self._knocks:
                    angle = 2 * np.pi * fruit.ring_hz * np.maximum(times_s - knock_s, 0)
                    level += jolt * np.exp(-fruit.damping_ratio * angle) * np.sin(angle)
            # Off the fruit, the film soon stops ringing. Its amplifier rounds off the largest swings.
            level *= np.exp(-np.maximum(times_s - self._let_go_s, 0) / _FILM_SETTLES_S)
            swing = 0 if "flat_film" in self.faults else _FILM_SWING
            return self._digitise(_FILM_BIAS + swing * np.tanh(level / _FILM_SWING), 2.0)

    def haptic(self, times_s: Times) -> Counts:
        """A row for each time, with the count of each jaw's film."""
        with self._lock:
            load = np.zeros((len(times_s), 2))
            if fruit := self._fruit:
                rows = ((times_s - self._touched_s) * HAPTIC_HZ).clip(0, len(fruit.held_counts) - 1)
                seated = np.minimum(self._squeeze_mm(fruit, times_s) / _JAW_SEATED_MM, 1)
                load += seated[:, None] * (fruit.held_counts[rows.astype(int)] - _JAW_OFFSET)
            load *= 10 if "saturation" in self.faults else 1
            load[:, 1] *= "mute_jaw" not in self.faults
            return self._digitise(_JAW_OFFSET + load, 2.0)

    def _squeeze_mm(self, fruit: Fruit, times_s: Times) -> Times:
        return np.maximum(fruit.diameter_mm - self.opening_mm(times_s), 0)

    def _force_n(self, fruit: Fruit, times_s: Times) -> Times:
        """Hertz's elastic force, relaxing from first touch as a standard linear solid does."""
        faded = 1 - np.exp(-np.maximum(times_s - self._touched_s, 0) / fruit.relaxation_s)
        elastic_n = fruit.stiffness * self._squeeze_mm(fruit, times_s) ** 1.5
        return np.asarray(elastic_n * (1 - fruit.relaxing_share * faded))

    def _digitise(self, level: NDArray[np.float64], noise_counts: float) -> Counts:
        noisy = level + self._noise.normal(0, noise_counts, level.shape)
        return np.asarray(np.clip(np.rint(noisy), 0, FULL_SCALE), dtype=np.int64)
