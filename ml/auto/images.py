"""The features of a photo or a thermal image: a frozen ResNet18's, and colour, texture and shape."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ml.auto.blocks import Block, Found, Mask, collect
from ml.checks import image_fault, values_fault
from ml.images import features
from ml.images.regions import as_rgb, photo_mask, red_share, region_features, thermal_region
from ml.signals import Sample, Signal

BACKBONE = "resnet18"
SIDE_PX = 96  # colour and texture are read at this size, whatever the camera's
SCALES_PX = (1, 2, 4, 8)
SHARES = np.array([0.01, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.99])


@dataclass(frozen=True)
class ImageLayout:
    name: str
    thermal: bool

    def fault(self, signal: Signal) -> str | None:
        return image_fault(signal, self.thermal) or values_fault(signal)

    def read(self, samples: Sequence[Sample]) -> Found:
        images = {row: sample[self.name].values for row, sample in enumerate(samples) if self.name in sample}
        if not images:
            return {}
        learnt = features.image_features(list(images.values()), backbone=BACKBONE)
        backbone, surface = (Block(kind, self.name, role="radial") for kind in ("backbone", "surface"))
        measure = _thermal_features if self.thermal else _photo_features
        return collect(
            (row, {backbone: [vector], surface: measure(image)})
            for (row, image), vector in zip(images.items(), learnt, strict=True)
        )


def _photo_features(image: NDArray[Any]) -> list[Any]:
    rgb = as_rgb(_resized(image))
    mask = photo_mask(rgb)
    mask = mask if mask.any() else ~mask
    red, green, blue = np.moveaxis(rgb + np.float32(1), 2, 0)
    total = red + green + blue
    # Shares of the total keep their value when the light is dimmed.
    planes = np.array([total, red / total, green / total, blue / total, (red - green) / (red + green)])
    colours = _quantiles(np.array([red, green, blue])[:, mask])
    return [colours, [red_share(rgb, mask)], *_surface(planes, mask)]


def _thermal_features(image: NDArray[Any]) -> list[Any]:
    celsius = _resized(image)[..., 0].astype(np.float32)
    mask = thermal_region(celsius)
    mask = mask if mask.any() else ~mask
    return [_quantiles(celsius.reshape(1, -1)), *_surface(celsius[None], mask)]


def _surface(planes: NDArray[np.float32], mask: Mask) -> list[Any]:
    """Within the fruit: each plane's values and its roughness at several scales, and the region's shape."""
    found = [list(region_features(planes[0], mask).values()), _quantiles(planes[:, mask])]
    for step in SCALES_PX:
        shifts = [(shift, axis) for shift in (step, -step) for axis in (-1, -2)]
        inner = np.all([mask, *(np.roll(mask, *shift) for shift in shifts)], axis=0)
        around = sum(np.roll(planes, *shift) for shift in shifts) / len(shifts)
        roughness = _quantiles((planes - around)[:, inner if inner.any() else mask])
        found.append(np.sign(roughness) * np.sqrt(np.abs(roughness)))
    return found


def _quantiles(values: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(np.sort(values)[:, (SHARES * (values.shape[1] - 1)).round().astype(int)])


def _resized(image: NDArray[Any]) -> NDArray[Any]:
    rows, columns = (np.arange(SIDE_PX) * side // SIDE_PX for side in image.shape[:2])
    return np.asarray(image[rows[:, None], columns])
