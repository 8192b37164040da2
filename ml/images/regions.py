"""Where the fruit is in a picture, and what that region looks like. Light enough for the web server."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]
Rgb = NDArray[np.uint8]

GREY_THRESHOLD = 50
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_OTSU_BINS = 256
_COLOURED_SATURATION = 0.25
_RED_HUE_DEG = 25
# Each scale's white, and the most that is still taken for it: resizing and standardising overshoot.
_PEAK_BY_WHITE = {1: 4, 255: 400, 4095: 4095}


@dataclass(frozen=True, eq=False)
class Look:
    region: Mask
    features: dict[str, float]
    """The most telling first."""


def look_at(values: NDArray[Any]) -> Look:
    if is_thermal(values):
        region = thermal_region(values[..., 0])
        return Look(region, region_features(values[..., 0], region))
    region = photo_mask(rgb := as_rgb(values))
    return Look(region, {"red_pct": 100 * red_share(rgb, region), "area_px": float(region.sum())})


def is_thermal(values: NDArray[Any]) -> bool:
    """One channel of floats is °C. Anything else is a photo."""
    return values.shape[-1] == 1 and values.dtype.kind == "f"


def as_rgb(values: NDArray[Any]) -> Rgb:
    """A photo of (H, W, C), up to 1 or of 8 to 16 bits. Its values tell which, as its type may be wider."""
    if values.dtype != np.uint8:
        peak = float(values.max())
        white = next((one for one, most in _PEAK_BY_WHITE.items() if peak <= most), max(peak, 65535))
        values = np.rint(values.astype(np.float64).clip(0, white) * (255 / white)).astype(np.uint8)
    return values[..., :3] if values.shape[-1] >= 3 else np.repeat(values[..., :1], 3, axis=-1)


def photo_mask(rgb: Rgb) -> Mask:
    """The tomato paper's grey threshold, which needs a dark background. On a light one, what has colour."""
    is_lit = rgb @ _LUMA > GREY_THRESHOLD
    return is_lit if _border(is_lit).mean() < 0.5 else _saturation(rgb) > _COLOURED_SATURATION


def red_share(rgb: Rgb, mask: Mask) -> float:
    """Of the fruit's coloured pixels, since a highlight is white whatever the skin beneath."""
    pixels = rgb[mask]
    red, green, blue = pixels[_saturation(pixels) > _COLOURED_SATURATION].astype(np.float32).T
    hue_deg = np.degrees(np.arctan2(np.sqrt(3) * (green - blue), 2 * red - green - blue))
    return float(np.mean(np.abs(hue_deg) < _RED_HUE_DEG)) if len(hue_deg) else 0.0


def thermal_region(celsius: NDArray[Any]) -> Mask:
    """Otsu's threshold. A fruit may be colder or warmer than the room, so it is the side off the border."""
    # From its least, or float32 can't part a nearly even picture into bins.
    celsius = celsius - celsius.min()
    counts, edges = np.histogram(celsius, _OTSU_BINS)
    below = np.cumsum(counts)[:-1] / celsius.size
    moments = np.cumsum(counts * np.arange(_OTSU_BINS)) / celsius.size
    between = (moments[-1] * below - moments[:-1]) ** 2 / np.maximum(below * (1 - below), 1e-12)
    is_warm: Mask = celsius >= edges[between.argmax() + 1]
    return is_warm if _border(is_warm).mean() < 0.5 else ~is_warm


def region_features(celsius: NDArray[Any], mask: Mask) -> dict[str, float]:
    """The pineapple paper's intensity and shape features. A picture with no region counts as a whole."""
    mask = mask if mask.any() else ~mask
    inside, outside = celsius[mask].astype(np.float64), celsius[~mask]
    rows, columns = np.nonzero(mask)
    minor, major = 4 * np.sqrt(np.linalg.eigvalsh(np.cov(rows, columns, bias=True)).clip(0))
    framed = np.pad(mask, 1)
    # Counting pixel edges overstates a round outline by 4/π.
    perimeter = (np.diff(framed, axis=0).sum() + np.diff(framed, axis=1).sum()) * np.pi / 4
    features = {
        "mean_c": inside.mean(),
        "min_c": inside.min(),
        "max_c": inside.max(),
        "sd_c": inside.std(),
        "contrast_c": inside.mean() - outside.mean() if outside.size else 0,
        "area_px": inside.size,
        "perimeter_px": perimeter,
        "major_axis_px": major,
        "minor_axis_px": minor,
        "eccentricity": np.sqrt(1 - (minor / major) ** 2) if major else 0,
        "extent": inside.size / ((np.ptp(rows) + 1) * (np.ptp(columns) + 1)),
    }
    return {name: float(value) for name, value in features.items()}


def _border(mask: Mask) -> Mask:
    return np.concatenate([mask[0], mask[-1], mask[:, 0], mask[:, -1]])


def _saturation(rgb: Rgb) -> NDArray[np.float64]:
    red, green, blue = np.moveaxis(rgb, -1, 0)
    most, least = np.maximum(np.maximum(red, green), blue), np.minimum(np.minimum(red, green), blue)
    return np.asarray((most - least) / np.maximum(most, 1))
