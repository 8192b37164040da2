"""What every reader takes and gives."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, StringConstraints

from app.core.schema import Input
from app.core.text import Code, Line
from app.sheets.dates import DateOrder
from app.sheets.limits import MAX_ROWS
from app.sheets.numbers import Mark
from ml.signals import Signal

Floats = NDArray[np.float64]
Role = Literal["dark", "white"]


class FileOptions(Input):
    """The answers to what a table leaves open. A refusal that asks names one of these as its field."""

    encoding: Code | None = Field(default=None, description="Of a text file, such as `cp1252` or `gbk`.")
    sheet: Annotated[str, StringConstraints(max_length=200)] | None = None
    header_row: int | None = Field(default=None, ge=0, le=MAX_ROWS, description="0 if there are no headings.")
    last_row: int | None = Field(default=None, ge=1, le=MAX_ROWS)
    decimal: Mark | None = None
    code: list[Line] = Field(default=[], max_length=10, description="The columns that name a scan's fruit.")
    unit: Literal["C", "F", "K"] | None = Field(default=None, description="Of a table of temperatures.")
    rate_hz: float | None = Field(default=None, ge=1e-6, le=1e9, description="Of a series without times.")
    time_unit: Literal["s", "ms", "us"] | None = Field(default=None, description="Of a series' times.")
    date_order: DateOrder | None = None


@dataclass(frozen=True, eq=False)
class Reading:
    signal: Signal
    """A photo is (256, 256, 3) uint8, a thermal image (H, W, 1) float32 in °C, a spectrum (T, 1) on rising
    wavelengths, and a series (T, C)."""
    taken_at: datetime | None = None
    """Naive where the file names no zone."""
    facts: dict[str, Any] = field(default_factory=dict)
    """The instrument and its settings, as JSON. A spectrum's `quantity` is counts, ratio or unknown."""
    dark: Floats | None = None
    white: Floats | None = None
    """References that the file itself holds, (T,) each. The signal is then the sample's raw counts."""
    shown: Floats | None = None
    """A spectrum as the file's own program shows it, such as a reflectance in percent."""
    is_reference: Role | None = None
    code: str | None = None
    """Of a scan in a table of several: its fruit, then its spot and its other cells by heading."""
    position: int | str | None = None
    values: dict[str, Any] = field(default_factory=dict)
