"""A spectrum's dark and white references, and the checks that say whether it can be trusted."""

from bisect import bisect_right
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select

from app.captures.conforming import share_a_grid
from app.captures.models import LampStart
from app.captures.scans import Scan, fingerprint
from app.core.database import JsonObject
from app.core.errors import Refusal
from app.studies.access import OpenStudy
from app.trials import storage
from app.trials.models import IS_REFERENCE, Trial
from ml.signals import Signal

WARM_UP = timedelta(minutes=15)
STALE_AFTER = timedelta(hours=2)
_FULL_SCALE, _FULL_SCALE_14_BIT = 65535, 16383
# Averaging and dark correction keep a clipped pixel somewhat below full scale.
_SATURATED_SHARE = 0.95
_UNLIT_SHARE = 0.005
# Unnamed values that stay this far below the white's counts are shares or percentages already.
_LEAST_COUNTS_SHARE = 0.02
_SETTINGS = ("instrument", "integration_ms")
_MOST_CANDIDATES = 2000


@dataclass(frozen=True, eq=False)
class Reference:
    trial_id: int | None
    signal: Signal
    taken_at: datetime | None
    details: JsonObject


class References:
    """Those of one study. In a preview, new ones are remembered but not stored."""

    def __init__(self, study: OpenStudy, *, is_preview: bool) -> None:
        self._study, self._is_preview = study, is_preview

    def find(self, role: str, scan: Scan) -> Reference | None:
        return self._known.get((role, fingerprint(scan.signals)))

    def add(self, role: str, scan: Scan) -> Reference:
        scan.details |= {"reference": role, "fingerprint": fingerprint(scan.signals), "quantity": "counts"}
        if role == "white" and _is_saturated(scan.signal.values):
            scan.flags["saturation"] = "The white reference is saturated. Shorten the integration time."
        db, study_id = self._study.call.db, self._study.row.id
        trial_id = None if self._is_preview else storage.save(db, study_id, [scan.as_trial()])[0]
        reference = Reference(trial_id, scan.signal, scan.taken_at, scan.as_trial().details)
        self._known[role, scan.details["fingerprint"]] = reference
        return reference

    def calibrate(self, scan: Scan, *, if_possible: bool) -> None:
        """Turns counts into R = (sample − dark) / (white − dark). Values of an unknown kind may stay."""
        quantity, counts = scan.reading.facts["quantity"], scan.signal.values
        if quantity == "ratio":
            self._check_times(scan, [])
            return
        dark, white = (self._for(scan, role) for role in ("dark", "white"))
        are_counts = white and counts.max() > _LEAST_COUNTS_SHARE * white.signal.values.max()
        if quantity == "unknown" and not (if_possible and dark and are_counts):
            return
        if not (dark and white):
            raise Refusal(
                f"It holds raw counts, and the study has no {'white' if dark else 'dark'} reference with its "
                "wavelengths and integration time. Add files named dark and white."
            )
        span = white.signal.values.astype(np.float64) - dark.signal.values
        if np.median(span) <= 0:
            raise Refusal("Its white reference is no brighter than its dark one. Take both again.")
        is_lit = span > _UNLIT_SHARE * span.max()
        shares = np.divide(counts - dark.signal.values, span, out=np.zeros_like(span), where=is_lit)
        scan.signals = scan.signals | {scan.step.streams[0]: replace(scan.signal, values=shares)}
        scan.details |= {"quantity": "ratio", "dark": dark.trial_id, "white": white.trial_id}
        scan.flags.update(white.details["flags"])
        if _is_saturated(counts):
            scan.flags["saturation"] = "The spectrum is saturated. Shorten the integration time."
        if np.median(shares[is_lit]) < -0.01:
            scan.flags["below_dark"] = (
                "It is darker than its dark reference, so the two don't belong together."
            )
        self._check_times(scan, [dark, white])

    def _for(self, scan: Scan, role: str) -> Reference | None:
        """The file's own, else the latest before it at the same settings, else the first after it."""
        if (own := getattr(scan.reading, role)) is not None:
            signals = {scan.step.streams[0]: replace(scan.signal, values=own[:, None])}
            facts = scan.reading.facts | {"file": scan.details["file"]}
            reference = Scan(scan.step, scan.reading, signals, scan.taken_at, facts)
            return self.find(role, reference) or self.add(role, reference)
        fitting = [
            one
            for (its_role, _), one in self._known.items()
            if its_role == role
            and _same_settings(one.details, scan.details)
            and share_a_grid(one.signal, scan.signal)
        ]
        timed = sorted((one.taken_at, order) for order, one in enumerate(fitting) if one.taken_at)
        if scan.taken_at and timed and fitting[-1].taken_at:
            earlier = [order for at, order in timed if at <= scan.taken_at]
            return fitting[earlier[-1] if earlier else timed[0][1]]
        return fitting[-1] if fitting else None

    def _check_times(self, scan: Scan, references: list[Reference]) -> None:
        if scan.taken_at is None:
            return
        lit_at = self._lamp_start_before(scan.taken_at)
        if lit_at and scan.taken_at - lit_at < WARM_UP:
            scan.flags["lamp_cold"] = f"The lamp had been on for only {_minutes(scan.taken_at - lit_at)}."
        for reference in references:
            role, at = reference.details["reference"], reference.taken_at
            if at and abs(scan.taken_at - at) > STALE_AFTER:
                apart = _minutes(abs(scan.taken_at - at))
                scan.flags["stale_reference"] = f"Its {role} reference was taken {apart} apart from it."
            elif at and lit_at and role == "white" and at - lit_at < WARM_UP:
                scan.flags.setdefault("lamp_cold", "Its white reference was taken before the lamp was warm.")

    def _lamp_start_before(self, moment: datetime) -> datetime | None:
        after = bisect_right(self._lamp_starts, moment)
        return self._lamp_starts[after - 1] if after else None

    @cached_property
    def _lamp_starts(self) -> list[datetime]:
        query = select(LampStart.at).filter_by(study_id=self._study.row.id).order_by(LampStart.at)
        return list(self._study.call.db.scalars(query))

    @cached_property
    def _known(self) -> dict[tuple[str, str], Reference]:
        """By role and fingerprint, in the order of arrival."""
        db = self._study.call.db
        query = select(Trial).where(Trial.study_id == self._study.row.id, IS_REFERENCE)
        trials = db.scalars(query.order_by(Trial.id.desc()).limit(_MOST_CANDIDATES)).all()[::-1]
        return {
            (trial.details["reference"], trial.details["fingerprint"]): Reference(
                trial.id, signal, trial.captured_at, trial.details
            )
            for trial, signals in zip(trials, storage.signals_of(db, trials), strict=True)
            for signal in signals.values()
        }


def _same_settings(one: JsonObject, other: JsonObject) -> bool:
    """An export rounds the integration time, and a plain table states nothing."""
    for name in (name for name in _SETTINGS if one.get(name) and other.get(name)):
        if not (
            one[name] == other[name] or (name == "integration_ms" and abs(one[name] - other[name]) < 0.01)
        ):
            return False
    return True


def _is_saturated(counts: NDArray[Any]) -> bool:
    """A peak near 16,383 may be a sound 16-bit one, so there it takes a flat top too."""
    peak = counts.max()
    is_flat = np.count_nonzero(counts == peak) >= 3
    is_at_14_bits = _SATURATED_SHARE * _FULL_SCALE_14_BIT <= peak <= _FULL_SCALE_14_BIT
    return bool(peak >= _SATURATED_SHARE * _FULL_SCALE or (is_at_14_bits and is_flat))


def _minutes(span: timedelta) -> str:
    return f"{span // timedelta(minutes=1):,} min"
