"""An imagined fruit in the gripper. Its numbers are plausible, and were not fitted to any real fruit.

To the citrus sensors it is a mandarin, and to the haptic films the tomato of the same seed.
"""

import math
from dataclasses import dataclass
from importlib.util import find_spec

import numpy as np
from numpy.typing import NDArray

from devices.station.messages import BOARD_RATES_HZ, Specimen

HAPTIC_HZ = round(BOARD_RATES_HZ["haptic"])

_DAMAGE, _BUILD, _POSE = range(3)
# By then an imagined tomato's own squeeze is about to end.
_LAST_HELD_S = 12


@dataclass(frozen=True)
class Fruit:
    diameter_mm: float
    stiffness: float
    """Hertz's law: newtons = stiffness × (millimetres of squeeze) ** 1.5."""
    relaxing_share: float
    """The part of the force that fades while the fingers stand still."""
    relaxation_s: float
    ring_hz: float
    damping_ratio: float
    centre_mm: tuple[float, float]
    """Where it touches the pad, from the pad's middle."""
    held_counts: NDArray[np.int16]
    """What each jaw's film reads at `HAPTIC_HZ`, from when the jaws have closed."""


_RUBBER_BALL = Fruit(
    diameter_mm=65,
    stiffness=2.4,
    relaxing_share=0.05,
    relaxation_s=0.8,
    ring_hz=78,
    damping_ratio=0.02,
    centre_mm=(0, 0),
    held_counts=np.array([[600, 600]], np.int16),
)


def is_damaged(specimen: Specimen) -> bool:
    """What the cut would show: 3% of fruit that never froze, and 90% of those frozen for 12 h."""
    chance = 0.03 + 0.95 * (1 - math.exp(-((max(specimen.frozen_h, 0) / 7.6) ** 2)))
    return _draws(specimen, _DAMAGE).random() < chance


def imagine(specimen: Specimen) -> Fruit:
    """The same seed is the same fruit. Each squeeze softens it and finds it in a new pose."""
    if specimen.reference:
        return _RUBBER_BALL
    build = _draws(specimen, _BUILD)
    usual_diameter_mm, density_g_ml = build.uniform(66, 81), build.normal(0.85, 0.03)
    severity = build.uniform(0.7, 1.3) * is_damaged(specimen)
    # It has to fit between the fingers, whatever was typed.
    diameter_mm = float(np.clip(specimen.diameter_mm or usual_diameter_mm, 30, 83))
    mass_g = float(np.clip(specimen.mass_g or density_g_ml * math.pi * diameter_mm**3 / 6000, 10, 500))
    wear = 1 - 0.7 ** max(specimen.squeezes, 0)
    # Frost bursts the juice sacs: the fruit gives more, creeps more and rings less. Each shift is under
    # two standard deviations of sound fruit, so that no single one tells the classes apart.
    stiffness = 1.8 * build.lognormal(-0.25 * severity - 0.2 * wear, 0.15)
    across_mm, along_mm = _draws(specimen, _POSE, max(specimen.squeezes, 0)).normal(0, 1.2, 2)
    return Fruit(
        diameter_mm=diameter_mm,
        stiffness=stiffness,
        relaxing_share=min(0.2 * build.lognormal(0.36 * severity + 0.1 * wear, 0.18), 0.8),
        relaxation_s=1.2 * build.lognormal(-0.15 * severity, 0.2),
        ring_hz=62 * math.sqrt(stiffness / 1.8 * (180 / mass_g) ** (2 / 3)),
        damping_ratio=0.025 * build.lognormal(0.45 * severity, 0.28),
        centre_mm=(across_mm, along_mm),
        held_counts=_held_counts(specimen),
    )


def _held_counts(specimen: Specimen) -> NDArray[np.int16]:
    # A tomato also makes its photos, with Pillow, which a station's own install lacks.
    if not find_spec("PIL"):
        return _RUBBER_BALL.held_counts
    from devices.simulators.tomato import Tomato

    touch = Tomato(specimen.seed % 2**64).haptic(max(specimen.position, 1))[: _LAST_HELD_S * HAPTIC_HZ]
    return touch[touch.sum(axis=1).argmax() :]


def _draws(specimen: Specimen, *purpose: int) -> np.random.Generator:
    return np.random.default_rng([specimen.seed % 2**64, *purpose])
