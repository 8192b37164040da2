"""An imagined pineapple. Its numbers are plausible, and were not fitted to any real fruit.

Its variety shows in its shape and its eyes. Its temperature shows only where it was stored.
"""

from dataclasses import dataclass
from datetime import datetime

import numpy as np

from devices.simulators import files

_BUILD, _THERMAL = range(2)


@dataclass(frozen=True)
class _Variety:
    slenderness: float
    taper: float
    eyes_across: float
    brix: float
    force_n: float
    moisture: float


VARIETIES = {
    "MD2": _Variety(slenderness=1.2, taper=0.0, eyes_across=4, brix=14.5, force_n=7.5, moisture=0.85),
    "Morris": _Variety(slenderness=1.65, taper=0.25, eyes_across=8, brix=12, force_n=9.5, moisture=0.88),
    "Josapine": _Variety(slenderness=1.42, taper=0.1, eyes_across=6, brix=16, force_n=8.5, moisture=0.83),
}


class Pineapple:
    """The same seed is the same fruit. Sides are 1 to 3."""

    room_c = 21.0

    def __init__(self, seed: int, variety: str, storage_c: float) -> None:
        self.seed, self.variety, self.storage_c = seed, variety, storage_c
        usual, draws = VARIETIES[variety], np.random.default_rng([seed, _BUILD])
        self.diameter_mm = round(draws.uniform(105, 125), 1)
        self._slenderness = usual.slenderness * draws.normal(1, 0.04)
        self._eyes_across = usual.eyes_across * draws.normal(1, 0.06)
        self.mass_g = round(self.diameter_mm**3 * self._slenderness * 6e-4, 1)
        self.minutes_out = int(draws.integers(2, 15))
        # Brix and the force on a 3.5 mm tip are read thrice: at the bottom, the middle and the top.
        brix = usual.brix + 0.04 * storage_c + draws.normal(0, 0.7)
        self.brix = [round(brix + draws.normal(lead, 0.2), 1) for lead in (0.6, 0, -0.6)]
        force_n = usual.force_n - 0.07 * storage_c + draws.normal(0, 0.5)
        self.force_n = [round(force_n + draws.normal(lead, 0.2), 2) for lead in (-0.3, 0, 0.3)]
        # The wet and the dry mass include the dish.
        flesh_g, moisture = draws.uniform(4.5, 5.5), draws.normal(usual.moisture, 0.01)
        self.tare_g = round(draws.uniform(1.9, 2.3), 3)
        self.wet_g = round(self.tare_g + flesh_g, 3)
        self.dry_g = round(self.tare_g + flesh_g * (1 - moisture), 3)

    def thermal(
        self, side: int, taken_at: datetime | None = None, *, size: tuple[int, int] = (320, 240)
    ) -> bytes:
        """A radiometric JPEG. `size` is its width and height."""
        draws = np.random.default_rng([self.seed, _THERMAL, side])
        width, height = size
        radius = height * self.diameter_mm / 520
        x = ((np.arange(width) - width * draws.normal(0.5, 0.02)) / radius).astype(np.float32)
        y = (np.arange(height)[:, None] - height * draws.normal(0.5, 0.015)) / radius
        y = y.astype(np.float32)
        along = y / self._slenderness
        across = x / (1 + VARIETIES[self.variety].taper * along.clip(-1, 1))
        rim = np.abs(across) ** 3 + np.abs(along) ** 3
        # The eyes lie on two crossing spirals, and stand proud, so they reach room temperature first.
        pitch, turn = np.pi * self._eyes_across / 2, draws.uniform(0, np.pi)
        eyes = np.abs(np.sin(pitch * (across + y) / 2 + turn) * np.sin(pitch * (across - y) / 2 + turn))
        kept = (1 - self.minutes_out / 60) * (1 - 0.25 * eyes) * (1 - 0.15 * rim) * (rim < 1)
        celsius = self.room_c + (self.storage_c - self.room_c) * kept
        celsius += 0.04 * draws.standard_normal((height, width), np.float32)
        return files.flir_jpeg(celsius, air_c=self.room_c, taken_at=taken_at)
