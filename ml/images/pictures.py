"""A raw photo or thermal image as the square picture that a backbone takes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ml.images.regions import as_rgb, is_thermal, photo_mask, thermal_region

# Part of each cached feature's key: raise it with any change that alters a picture or a region.
VERSION = 2
THERMAL_SPAN_SD = 6
LEAST_FRUIT_SHARE = 0.02


def picture(values: NDArray[Any], side_px: int, *, cut_out: bool = False) -> NDArray[np.float32]:
    """(side, side, 3) from 0 to 1, of the whole frame. `cut_out` blackens a photo's background."""
    if is_thermal(values):
        grey = _resized(_pattern(values[..., 0].astype(np.float32)), side_px)
        return np.repeat(grey[..., None], 3, axis=2)
    rgb = as_rgb(values)
    if cut_out and (mask := photo_mask(rgb)).mean() >= LEAST_FRUIT_SHARE:
        rgb = rgb * mask[..., None]
    return _resized(rgb, side_px) / np.float32(255)


def _pattern(celsius: NDArray[np.float32]) -> NDArray[np.float32]:
    """The fruit's own range of temperatures, darker towards the room's.

    On one scale for all, the skin's pattern would be a few grey levels, and storage would decide the rest.
    """
    region = thermal_region(celsius)
    inside = celsius[region] if region.any() else celsius
    away_from_room = 1 if inside.mean() >= celsius.mean() else -1
    scores = away_from_room * (celsius - inside.mean()) / (inside.std() or celsius.std() or 1)
    return np.asarray(np.clip(0.5 + scores / THERMAL_SPAN_SD, 0, 1), np.float32)


def _resized(values: NDArray[Any], side_px: int) -> NDArray[np.float32]:
    return np.asarray(
        Image.fromarray(values).resize((side_px, side_px), Image.Resampling.BILINEAR), np.float32
    )
