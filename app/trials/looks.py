"""The names of what is measured on a picture of a fruit."""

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
