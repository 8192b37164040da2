"""Trials as they are sent, in JSON or in a bundle."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np

from app.captures.readers.series import as_counts
from app.core.database import JsonObject
from app.core.errors import Refusal
from app.core.text import printable
from app.datasets.importing import captured_at, fields_of
from app.ingest.schemas import RecordedTrial
from app.verdicts.schemas import RawStream
from ml.bundle import Bundle, BundleError, streams
from ml.bundle.limits import MAX_NAME_CHARS
from ml.signals import Sample, Signal


@dataclass(frozen=True, slots=True)
class Row:
    fruit: str
    signals: Sample
    position: float | str | None
    captured_at: datetime | None
    values: Mapping[str, Any]
    details: JsonObject


def of_json(trial: RecordedTrial) -> Row:
    signals = {name: _signal(name, raw) for name, raw in trial.streams.items()}
    details = {"simulated": True} if trial.simulated else {}
    return Row(trial.fruit, signals, trial.position, trial.captured_at, trial.fields, details)


def codes_in(bundle: Bundle) -> list[str]:
    return [printable(code, MAX_NAME_CHARS).strip() for code in bundle.table.fruit]


def of_bundle(bundle: Bundle, target: str) -> Iterator[Row]:
    """A label stays with its trial, as the value of the bundle's own target or else of `target`."""
    table = bundle.table
    target = printable(str(table.meta.get("target") or ""), MAX_NAME_CHARS) or target
    mark = {"simulated": True} if table.meta.get("simulated") else {}
    for row, (code, sample) in enumerate(zip(codes_in(bundle), bundle.samples(), strict=True)):
        values = fields_of(table.fields, row) | ({target: table.label[row]} if table.label else {})
        details = mark | ({"split": table.split[row]} if table.split else {})
        yield Row(code, sample, values.pop("position", None), captured_at(table, row), values, details)


def _signal(name: str, raw: RawStream) -> Signal:
    """JSON has one type of number, so whole numbers are taken for counts, and three of them for a colour."""
    signal, field = raw.model_copy(update={"dtype": None}).signal(), f"streams.{name}"
    values = signal.values
    if not values.size:
        raise Refusal(f"{name} holds no values.", field=field)
    if signal.is_image:
        dtype = np.dtype(raw.dtype or ("uint8" if values.shape[2] == 3 else "float32"))
        with np.errstate(invalid="ignore", over="ignore"):
            typed = values.astype(dtype)
        if not (np.isfinite(typed) if dtype.kind == "f" else typed == values).all():
            raise Refusal(f"{name} has values that {dtype} can't hold. Give its dtype.", field=field)
        return Signal(typed)
    try:
        if signal.wavelength_nm is not None:
            streams.check_wavelengths(name, signal.wavelength_nm)
            return signal
        if signal.rate_hz:
            streams.check_rate(name, signal.rate_hz)
    except BundleError as error:
        raise Refusal(str(error), field=field) from None
    return Signal(as_counts(values), signal.rate_hz, signal.time_s)
