"""Public spectra and photos, as the arrays of a bundle. Each folder's SOURCE.md gives the credit."""

import csv
import re
from functools import partial

import numpy as np

SIDE_PX = 224  # a bundle's images share one size
NIR_NM = np.arange(1100, 2300, 2)  # the peaches'; the plums' file states none


def read_table(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    return dict(zip(header, np.array(rows).T, strict=True))


def channels(table, pattern):
    """The numbers in the matching headers, and those columns."""
    found = {name: match[1] for name in table if (match := re.fullmatch(pattern, name))}
    return np.array(list(found.values()), float), np.array([table[name] for name in found], float).T


def spectra(label, wavelength_nm, values, fruit=None):
    """Without codes, each row is a fruit of its own."""
    fruit = np.arange(len(label)).astype(str) if fruit is None else fruit
    return {"fruit": fruit, "label": label, "spectrum": values, "spectrum_wavelength_nm": wavelength_nm}


def strawberry(data):
    files = (data / "spectra-ucr-strawberry" / f"Strawberry_{part}.tsv" for part in ("TRAIN", "TEST"))
    rows = np.vstack([np.loadtxt(file) for file in files])
    # The files have no axis, so these are channel numbers.
    return spectra(rows[:, 0].astype(int).astype(str), np.arange(1.0, rows.shape[1]), rows[:, 1:])


def grapes(data):
    table = read_table(data / "spectra-grapes" / "grapes.csv")
    return spectra(table["variety"], *channels(table, r"([\d.]+)"))


def brix(file, data):
    table = read_table(data / "spectra-nirpy-peach-plum" / file)
    return spectra(table["Brix"].astype(float), NIR_NM, channels(table, r"(?:wl)?(\d+)")[1])


def dry_matter(name, data):
    table = read_table(data / "spectra-tomato-mango-lopin" / f"{name}_mean_data.csv")
    if "led" in table:
        # Each spot was scanned at twelve settings. This keeps the one that fewest spots lack.
        kept = (table["integration time"] == "50") & (table["led current"] == "100 mA")
        table = {name: column[kept] for name, column in table.items()}
    return spectra(table["%DM"].astype(float), *channels(table, r"([\d.]+)(?: nm)?"), table["Fruit"])


def fgrade(data):
    from PIL import Image

    folder = data / "rgb-tomato-fgrade"
    table = read_table(folder / "labels.csv")
    photos = [
        Image.open(folder / file).convert("RGB").resize((SIDE_PX, SIDE_PX), Image.Resampling.BILINEAR)
        for file in table["file"]
    ]
    grade = table["grade"].astype(float)
    label = np.where(grade <= 5, "grades 1-5", "grades 6-10")
    return {"fruit": table["fruit_id_inferred"], "label": label, "photo": np.array(photos)}


SETS = {
    "strawberry": (strawberry, "MiniRocket"),
    "grapes": (grapes, "MiniRocket"),
    "peach": (partial(brix, "peach_spectra_brix.csv"), "PLS"),
    "plum": (partial(brix, "NIRplums_brix_firmness.csv"), "PLS"),
    **{
        f"{fruit}-{sensor}": (partial(dry_matter, f"{fruit}_{sensor}"), "PLS")
        for sensor in ("c12880", "as7265x")
        for fruit in ("tomato", "mango")
    },
    "fgrade": (fgrade, "ResNet18"),
}
