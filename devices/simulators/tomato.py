"""An imagined tomato. Its numbers are plausible, and were not fitted to any real fruit.

The camera sees only its skin, the spectrometer only its flesh, and the gripper feels both, poorly.
So no one instrument can tell its maturity.
"""

from datetime import datetime
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from devices.simulators import files

Maturity = Literal["immature", "semi-mature", "mature"]

HAPTIC_HZ = 100
WAVELENGTH_NM = np.linspace(350, 1100, 376)
_BUILD, _PHOTO, _SPECTRUM, _HAPTIC = range(4)
_GREEN, _TURNING, _RED = (0.0, 0.07), (0.3, 0.65), (0.93, 1.0)
# The red share of the skin and of the flesh, and how common such a fruit is.
_KINDS = {
    (_GREEN, _GREEN): 0.3,
    (_RED, _GREEN): 0.14,
    (_RED, _TURNING): 0.08,
    (_TURNING, _GREEN): 0.06,
    (_TURNING, _RED): 0.12,
    (_RED, _RED): 0.3,
}
_GREEN_RGB, _RED_RGB = np.array([[115, 170, 65], [225, 62, 42]], np.float32)


class Tomato:
    """The same seed is the same fruit. Positions are 1 to 4."""

    def __init__(self, seed: int) -> None:
        self.seed = seed
        draws = self._draws(_BUILD)
        skin, flesh = list(_KINDS)[draws.choice(len(_KINDS), p=list(_KINDS.values()))]
        self.skin_red, self.flesh_red = draws.uniform(*skin), draws.uniform(*flesh)
        self.diameter_mm = round(draws.uniform(55, 75), 1)
        self.mass_g = round(self.diameter_mm**3 * draws.normal(4.7e-4, 1.5e-5), 1)
        ripeness = (self.skin_red + self.flesh_red) / 2
        # What a penetrometer with an 8 mm tip would show.
        self.force_n = round((42 - 24 * ripeness) * draws.lognormal(0, 0.2), 1)
        self.brix = round(3.6 + 1.8 * self.flesh_red + draws.normal(0, 0.25), 1)

    @property
    def maturity(self) -> Maturity:
        if max(self.skin_red, self.flesh_red) < 0.1:
            return "immature"
        return "mature" if min(self.skin_red, self.flesh_red) > 0.9 else "semi-mature"

    def photo(self, position: int, taken_at: datetime | None = None) -> bytes:
        """A JPEG of 256×192 pixels, on a dark background."""
        draws = self._draws(_PHOTO, position)
        radius = self.diameter_mm * 1.1
        x = ((np.arange(256) - draws.normal(128, 6)) / radius).astype(np.float32)
        y = ((np.arange(192)[:, None] - draws.normal(96, 4)) / (radius * 0.9)).astype(np.float32)
        height = np.sqrt(np.maximum(1 - x**2 - y**2, 0))
        inside = height > 0
        # Red spreads from the blossom end, along a wavy front.
        lead = y + 0.2 * np.sin(4 * x + draws.uniform(0, 6)) + 0.1 * np.sin(7 * y + draws.uniform(0, 6))
        front = np.quantile(lead[inside][::5], 1 - self.skin_red)
        red = np.clip(0.5 + 5 * (lead - front), 0, 1)[..., None]
        light = (0.65 + 0.35 * height[..., None]) * draws.uniform(0.9, 1.05)
        gloss = 70 * np.exp(-50 * (x + 0.3) ** 2) * np.exp(-50 * (y + 0.35) ** 2)
        skin = (_GREEN_RGB + red * (_RED_RGB - _GREEN_RGB)) * light + gloss[..., None]
        pixels = np.where(inside[..., None], skin, 18) + draws.integers(-3, 4, (192, 256, 1), np.int8)
        return files.photo_jpeg(pixels.clip(0, 255).astype(np.uint8), taken_at)

    def spectrum(self, position: int) -> bytes:
        """AvaSoft 8's text export of the light that passes through: sample, dark and white counts."""
        draws = self._draws(_SPECTRUM, position)
        red = np.clip(self.flesh_red + draws.normal(0, 0.03), 0, 1)
        lycopene, chlorophyll = 1.6 * red * _band(520, 45), 1.3 * (1 - red) * _band(675, 22)
        water, sugar = 0.5 * _band(970, 40), 0.03 * self.brix * _band(910, 15)
        absorbance = (0.5 + lycopene + chlorophyll + water + sugar) * self.diameter_mm / 65
        passed = np.exp(-absorbance) * draws.uniform(0.9, 1.1)
        lamp = 1500 + 42_000 * _band(740, 170)
        sample, dark, white = (
            800 + light + draws.normal(0, np.sqrt(25 + light / 20), len(lamp))
            for light in (lamp * passed, np.zeros_like(lamp), lamp)
        )
        return files.avasoft_text(WAVELENGTH_NM, sample, dark, white)

    def haptic(self, position: int) -> NDArray[np.int16]:
        """The counts of the film on each jaw: 15 s of closing, holding and opening."""
        draws = self._draws(_HAPTIC, position)
        time_s = np.arange(15 * HAPTIC_HZ) / HAPTIC_HZ
        touching_s = np.maximum(time_s - draws.uniform(1, 1.5), 0)
        squeeze = np.minimum(touching_s / 2, 1) ** 1.5 * np.clip((13.5 - time_s) / 0.6, 0, 1)
        firmness = self.force_n * draws.lognormal(0, 0.08)
        fading = min(5 / firmness, 0.5) * (1 - np.exp(-np.maximum(touching_s - 2, 0) / 2.5))
        load = 950 * np.tanh(firmness / 55 * squeeze * (1 - fading))
        counts = 30 + load[:, None] * draws.uniform(0.95, 1, 2) + draws.normal(0, 4, (len(load), 2))
        return np.asarray(counts.round().clip(0, 1023), np.int16)

    def haptic_csv(self, position: int) -> bytes:
        return files.series_csv(self.haptic(position), HAPTIC_HZ, ["left", "right"])

    def _draws(self, *purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, *purpose])


def _band(centre_nm: float, width_nm: float) -> NDArray[Any]:
    return np.exp(-0.5 * ((WAVELENGTH_NM - centre_nm) / width_nm) ** 2)
