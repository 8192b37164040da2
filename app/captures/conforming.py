"""A stream's captures must be alike, or no dataset could hold them together."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from app.captures.scans import Scan
from app.core.database import JsonObject, run_sql
from app.core.errors import Refusal
from app.core.text import plural
from app.protocols.schema import Capture
from app.studies.access import OpenStudy
from app.trials import storage
from ml.checks import times_apart
from ml.signals import Signal

# An export rounds the wavelengths that its binary file holds in full.
_ROUNDING_NM = 0.051
_QUANTITIES = {"ratio": "a share of the white reference", "unknown": "values without references"}
# OFFSET 0 and ANY hold the planner to walking the study's trials in order, and stopping at the first.
_FIRST_TRIALS = """
SELECT stream, found.* FROM unnest((SELECT %(streams)s::text[])) AS stream, LATERAL (
    SELECT * FROM (
        SELECT id, layout, details, signals_sha256 FROM trial
        WHERE study_id = ANY(ARRAY[%(study)s::bigint]) ORDER BY study_id, id OFFSET 0
    ) AS trial
    WHERE layout @> jsonb_build_array(jsonb_build_object('name', stream)) AND EXISTS (
        SELECT FROM event WHERE kind = 'captured' AND data ->> 'trial' = trial.id::text
        AND (SELECT trials FROM fruit WHERE id = fruit_id)
            @> jsonb_build_array(jsonb_build_object('id', trial.id, 'good', %(good)s::boolean))
        OFFSET 0
    ) LIMIT 1
) AS found
"""


class Precedent(NamedTuple):
    form: str
    spectrum: Signal | None
    details: JsonObject

    @property
    def quantity(self) -> str:
        return str(self.details.get("quantity", "unknown"))


class Precedents:
    """Each stream's first good capture sets the standard. Excluding such trials lets another set it."""

    def __init__(self, study: OpenStudy) -> None:
        self._study = study
        self._by_stream: dict[tuple[str, bool], Precedent | None] = {}

    def of(self, step: Capture) -> Precedent | None:
        """Of the step's first stream."""
        return self._of(step.streams[:1], good=True)[0]

    def conform(self, scan: Scan) -> None:
        names = list(scan.signals)
        for name, precedent in zip(names, self._of(names, good=True), strict=True):
            signal = scan.signals[name]
            if precedent is None:
                # One that does not count sets no standard, but may yet be let in beside this one.
                flawed = signal.wavelength_nm is not None and self._of([name], good=False)[0]
                if flawed and flawed.spectrum and share_a_grid(flawed.spectrum, signal):
                    scan.signals[name] = on_grid_of(flawed.spectrum, signal)
            elif precedent.spectrum and signal.wavelength_nm is not None:
                scan.signals[name] = on_grid_of(precedent.spectrum, signal)
                _compare_spectra(scan, signal, precedent.spectrum, precedent.quantity)
            elif precedent.form != form_of(signal):
                it = "It" if len(scan.step.streams) == 1 else f"Its {name}"
                raise Refusal(
                    f"{it} has {form_of(signal)}, and the study's earlier ones have {precedent.form}."
                )
            else:
                _compare_channels(scan.details.get("channels", []), precedent.details.get("channels", []))

    def note(self, scan: Scan) -> None:
        names, good = list(scan.signals), not scan.flags
        for name, precedent in zip(names, self._of(names, good=good), strict=True):
            if precedent is None:
                self._by_stream[name, good] = _precedent(scan.signals[name], scan.details)

    def _of(self, streams: Sequence[str], *, good: bool) -> list[Precedent | None]:
        if unknown := [name for name in streams if (name, good) not in self._by_stream]:
            self._by_stream |= dict.fromkeys((name, good) for name in unknown)
            db, wanted = self._study.call.db, {"study": self._study.row.id, "streams": unknown, "good": good}
            for trial in run_sql(db, _FIRST_TRIALS, wanted):
                stream = next(one for one in trial.layout if one["name"] == trial.stream)
                self._by_stream[trial.stream, good] = (
                    _precedent(next(storage.signals_of(db, [trial]))[trial.stream], trial.details)
                    if stream["axis"] == "wavelength_nm"
                    else Precedent(_form_of_shape(stream["shape"]), None, trial.details)
                )
        return [self._by_stream[name, good] for name in streams]


def share_a_grid(one: Signal, other: Signal) -> bool:
    first, second = np.asarray(one.wavelength_nm), np.asarray(other.wavelength_nm)
    return first.shape == second.shape and bool(np.abs(first - second).max() <= _ROUNDING_NM)


def on_grid_of(earlier: Signal, signal: Signal) -> Signal:
    if not share_a_grid(earlier, signal):
        raise Refusal(
            f"Its wavelengths ({form_of(signal)}) are not those of the study's earlier spectra "
            f"({form_of(earlier)})."
        )
    return replace(signal, wavelength_nm=earlier.wavelength_nm)


def form_of(signal: Signal) -> str:
    if (grid := signal.wavelength_nm) is not None:
        return f"{len(grid):,} from {grid[0]:.2f} to {grid[-1]:.2f} nm"
    return _form_of_shape(signal.values.shape)


def _form_of_shape(shape: Sequence[int]) -> str:
    if len(shape) == 2:
        return plural(shape[1], "channel")
    return f"{shape[1]} × {shape[0]} pixels of {plural(shape[2], 'value')}"


def _precedent(signal: Signal, details: JsonObject) -> Precedent:
    return Precedent(form_of(signal), None if signal.wavelength_nm is None else signal, details)


def _compare_spectra(scan: Scan, own: Signal, earlier: Signal, usual_quantity: str) -> None:
    if usual_quantity != (quantity := scan.details.get("quantity", "unknown")):
        raise Refusal(
            f"It holds {_QUANTITIES[quantity]}, and the study's earlier spectra hold "
            f"{_QUANTITIES[usual_quantity]}."
        )
    if not scan.flags and (apart := times_apart(earlier.values, own.values)):
        scan.flags["scale"] = (
            f"Its values and the study's first spectrum's are {apart:,.0f} times apart, "
            "so their units may differ."
        )


def _compare_channels(own: list[str], usual: list[str]) -> None:
    if own != usual and sorted(own) == sorted(usual):
        raise Refusal(f"Put its columns in the order of the study's earlier ones: {', '.join(usual):.200}.")
