"""Where a spectrum's values lie: on wavelengths, or on channels that are only numbered."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.captures.readers.shapes import Floats, Reading
from app.core.errors import Refusal
from ml.signals import Signal

_LEAST_NM, _MOST_NM = 100, 100_000
_WAVENUMBERS = re.compile(r"cm\W{0,2}[1¹]|1/cm|wave ?number", re.IGNORECASE)
_MICROMETRES = re.compile(r"(?<![a-z])[uµμ]m\b|microm|micron", re.IGNORECASE)
_NUMBERED = re.compile(r"pixel|channel|band|index", re.IGNORECASE)
_NAMES = re.compile(
    r"wave|^wl(?![a-z])|lambda|λ|(?<![a-z])[nuµμ]m\b|wellenl|onda|onde|golfl|波[长長]|^(pixel|channel|band)s?$",
    re.IGNORECASE,
)


def names_an_axis(heading: str) -> bool:
    """“Wavelength (nm)” does, and neither “410 nm” nor “Irradiance (W/m²/nm)” does."""
    is_named = _WAVENUMBERS.search(heading) or _NAMES.search(heading)
    return bool(is_named) and not re.search(r"\d|/ ?[nuµμ]m\W*$(?<=[)\]])", _WAVENUMBERS.sub("", heading))


@dataclass(frozen=True, eq=False)
class Axis:
    places: Floats
    """In the file's own order."""
    is_numbered: bool = False

    @classmethod
    def of(cls, numbers: Floats, label: str) -> "Axis | None":
        """`label` may state a unit. None, if the numbers can't be a spectrum's axis."""
        if _WAVENUMBERS.search(label) and numbers.min() > 1:
            numbers = 1e7 / numbers
        elif _MICROMETRES.search(label) and numbers.max() < _MOST_NM:
            numbers = (1000 * numbers).round(6)
        if numbers.min() >= 0 and numbers.max() <= _MOST_NM and len(numbers) > 1:
            counts = bool((np.diff(numbers) == 1).all()) and numbers[0].is_integer()
            if counts and (numbers[0] < _LEAST_NM or _NUMBERED.search(label)):
                return cls(numbers, is_numbered=True)
            if numbers.min() >= _LEAST_NM:
                return cls(numbers)
        return None

    @property
    def is_orderly(self) -> bool:
        """Detectors may overlap, so a few steps may go the other way."""
        steps = np.diff(self.places)
        return bool(max((steps > 0).mean(), (steps < 0).mean()) > 0.9)

    def order(self) -> NDArray[np.intp]:
        order = np.argsort(self.places)
        if len(twice := self.places[order][1:][np.diff(self.places[order]) == 0]):
            raise Refusal(
                f"The wavelength {twice[0]:g} nm comes twice. Give each scan a row or a column of its own.",
                field="file",
            )
        return order


def spectra_on(axis: Axis, scans: Floats, heading: str) -> list[Reading]:
    """`scans` is (scans, channels) in the file's order. A scale is taken from the heading, never guessed."""
    order = axis.order()
    wavelength_nm = axis.places[order]
    is_percent = "%" in heading or "percent" in heading.lower()
    is_counts = re.search(r"count|intensit|\braw\b|\bscope\b", heading, re.IGNORECASE)
    facts: dict[str, Any] = {
        "quantity": "ratio" if is_percent else "counts" if is_counts else "unknown",
        "axis": "channel" if axis.is_numbered else "wavelength",
    }
    return [
        Reading(
            Signal((shown / 100 if is_percent else shown)[:, None], wavelength_nm=wavelength_nm),
            facts=dict(facts),
            shown=shown,
        )
        for shown in np.ascontiguousarray(scans[:, order])
    ]
