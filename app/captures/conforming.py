"""A step's captures must be alike, or no dataset could hold them together."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from sqlalchemy import select

from app.captures.scans import Scan
from app.core.database import JsonObject
from app.core.errors import Refusal
from app.core.text import plural
from app.fruit.models import Fruit
from app.protocols.schema import Capture
from app.studies.access import OpenStudy
from app.trials import storage
from ml.signals import Signal

# An export rounds the wavelengths that its binary file holds in full.
_ROUNDING_NM = 0.051
_QUANTITIES = {"ratio": "a share of the white reference", "unknown": "values without references"}
# Fruit differ by a few times, and a percentage from a share by a hundred.
_MOST_TIMES_APART = 20


class Precedent(NamedTuple):
    signal: Signal
    details: JsonObject

    @property
    def quantity(self) -> str:
        return str(self.details.get("quantity", "unknown"))


class Precedents:
    """Each step's first good capture sets the standard. Excluding such trials lets another set it."""

    def __init__(self, study: OpenStudy) -> None:
        self._study = study
        self._by_step: dict[tuple[str, bool], Precedent | None] = {}

    def of(self, step: Capture, *, good: bool = True) -> Precedent | None:
        if (step.key, good) not in self._by_step:
            self._by_step[step.key, good] = self._stored(step, good)
        return self._by_step[step.key, good]

    def conform(self, scan: Scan) -> None:
        if (precedent := self.of(scan.step)) is None:
            # One that does not count sets no standard, but may yet be let in beside this one.
            flawed = scan.step.files == "spectrum" and self.of(scan.step, good=False)
            if flawed and share_a_grid(flawed.signal, scan.signal):
                scan.signal = on_grid_of(flawed.signal, scan.signal)
            return
        earlier = precedent.signal
        if earlier.wavelength_nm is not None:
            scan.signal = on_grid_of(earlier, scan.signal)
            if precedent.quantity != (own := scan.details["quantity"]):
                raise Refusal(
                    f"It holds {_QUANTITIES[own]}, and the study's earlier spectra hold "
                    f"{_QUANTITIES[precedent.quantity]}."
                )
            least, most = sorted(np.percentile(np.abs(one.values), 75) for one in (earlier, scan.signal))
            if most > _MOST_TIMES_APART * least > 0 and not scan.flags:
                scan.flags["scale"] = (
                    f"Its values and the study's first spectrum's are {most / least:,.0f} times apart, "
                    "so their units may differ."
                )
        elif _form(earlier) != _form(scan.signal):
            raise Refusal(f"It has {_form(scan.signal)}, and the study's earlier ones have {_form(earlier)}.")
        usual, channels = (details.get("channels", []) for details in (precedent.details, scan.details))
        if channels != usual and sorted(channels) == sorted(usual):
            raise Refusal(
                f"Put its columns in the order of the study's earlier ones: {', '.join(usual):.200}."
            )

    def note(self, scan: Scan) -> None:
        if self.of(scan.step, good=not scan.flags) is None:
            self._by_step[scan.step.key, not scan.flags] = Precedent(scan.signal, scan.details)

    def _stored(self, step: Capture, good: bool) -> Precedent | None:
        db, wanted = self._study.call.db, {"step": step.key, "good": good}
        query = select(Fruit.trials).where(
            Fruit.study_id == self._study.row.id, Fruit.trials.contains([wanted])
        )
        links = db.scalar(query.limit(1)) or []
        for link in (link for link in links if wanted.items() <= link.items()):
            [trial] = storage.find(db, [link["id"]]).values()
            if signal := next(storage.signals_of(db, [trial])).get(step.streams[0]):
                return Precedent(signal, trial.details)
        return None


def share_a_grid(one: Signal, other: Signal) -> bool:
    first, second = np.asarray(one.wavelength_nm), np.asarray(other.wavelength_nm)
    return first.shape == second.shape and bool(np.abs(first - second).max() <= _ROUNDING_NM)


def on_grid_of(earlier: Signal, signal: Signal) -> Signal:
    if not share_a_grid(earlier, signal):
        raise Refusal(
            f"Its wavelengths ({_form(signal)}) are not those of the study's earlier spectra "
            f"({_form(earlier)})."
        )
    return replace(signal, wavelength_nm=earlier.wavelength_nm)


def _form(signal: Signal) -> str:
    if (grid := signal.wavelength_nm) is not None:
        return f"{len(grid):,} from {grid[0]:.2f} to {grid[-1]:.2f} nm"
    if signal.is_time_series:
        return plural(signal.values.shape[1], "channel")
    return f"{signal.values.shape[1]} × {signal.values.shape[0]} pixels"
