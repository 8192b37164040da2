"""What is measured on a picture of a fruit."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from ml.images import regions

NAMES = {
    "red_pct": "Share of red (%)",
    "mean_c": "Mean (°C)",
    "min_c": "Coldest (°C)",
    "max_c": "Warmest (°C)",
    "sd_c": "SD (°C)",
    "contrast_c": "Above the background (°C)",
    "area_px": "Area (pixels)",
    "perimeter_px": "Perimeter (pixels)",
    "major_axis_px": "Length (pixels)",
    "minor_axis_px": "Width (pixels)",
    "eccentricity": "Eccentricity",
    "extent": "Share of its bounding box",
}


@dataclass(frozen=True, eq=False)
class Look:
    region: regions.Mask
    features: dict[str, float]
    """By the keys of `NAMES`, the most telling first."""


def look_at(values: NDArray[Any]) -> Look:
    if regions.is_thermal(values):
        region = regions.thermal_region(values[..., 0])
        return Look(region, regions.region_features(values[..., 0], region))
    region = regions.photo_mask(rgb := regions.as_rgb(values))
    return Look(region, {"red_pct": 100 * regions.red_share(rgb, region), "area_px": float(region.sum())})
