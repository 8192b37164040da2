"""Whether a scan has come before, so that no upload doubles a capture."""

from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from app.captures.scans import Scan
from app.core.database import JsonObject, run_sql
from app.core.errors import Refusal
from app.fruit.models import Fruit
from app.studies.access import OpenStudy
from app.trials import storage
from app.trials.service import fruit_of
from ml.signals import Signal

# An export rounds its values by less than this share of their peak, and a second shot differs by more.
_ROUNDING_SHARE = 1e-4
_SIGNALS_REMEMBERED = 16
# One look-up for each, however small the planner believes the study to be.
_STORED = """
SELECT id, details, fields FROM unnest((SELECT %(all)s::text[])) AS wanted, LATERAL (
    SELECT * FROM trial WHERE study_id = %(study)s AND details ->> 'fingerprint' = wanted OFFSET 0
) AS trial WHERE details ? 'named' ORDER BY id
"""


@dataclass(frozen=True)
class Earlier:
    trial_id: int | None
    """None for a scan of this same upload."""
    details: JsonObject
    fields: JsonObject


class Repeats:
    def __init__(self, study: OpenStudy) -> None:
        self._study = study
        # By fingerprint, and then by the fruit and position that it came for.
        self._seen: dict[str, dict[tuple[str, int], Earlier]] = defaultdict(dict)
        self._latest: deque[tuple[JsonObject, Signal]] = deque(maxlen=_SIGNALS_REMEMBERED)

    def recall(self, scans: Sequence[Scan]) -> None:
        fingerprints = list({scan.details["fingerprint"] for scan in scans})
        for trial in run_sql(
            self._study.call.db, _STORED, {"study": self._study.row.id, "all": fingerprints}
        ):
            self._remember(Earlier(*trial))

    def note(self, scan: Scan, owner: Fruit, position: int) -> None:
        scan.details["named"] = {"fruit": owner.code, "position": position}
        self._remember(Earlier(None, scan.details, scan.fields))
        if not scan.flags:
            self._latest.append((scan.details["named"] | {"step": scan.step.key}, scan.signal))

    def forget(self, scan: Scan) -> None:
        self._seen[scan.details["fingerprint"]].pop(_place(scan.details))
        self._latest.clear()

    def find(self, scan: Scan, owner: Fruit, position: int | None) -> Earlier | None:
        """Its trial may since have been moved to this fruit, or the fruit renamed. None is any position."""
        own = {link["id"] for link in owner.trials}
        for (code, at), earlier in self._seen[scan.details["fingerprint"]].items():
            if (code == owner.code or earlier.trial_id in own) and position in (None, at):
                return earlier
        return None

    def refuse_copy(self, scan: Scan) -> None:
        for (code, at), earlier in self._seen[scan.details["fingerprint"]].items():
            copy = f"It is a copy of what came for {code} at position {at}."
            if earlier.trial_id is None:
                raise Refusal(copy)
            owner = fruit_of(self._study, earlier.trial_id)
            if owner and any(link["id"] == earlier.trial_id and link["good"] for link in owner.trials):
                raise Refusal(f"{copy} If that name was wrong, exclude that trial first.")

    def came_in_another_format(self, scan: Scan, owner: Fruit, position: int) -> bool:
        """An instrument's own file and its export often lie in one folder."""
        if scan.step.files not in ("spectrum", "thermal"):
            return False
        db, slot = self._study.call.db, {"step": scan.step.key, "position": position}
        others = [signal for place, signal in self._latest if place == slot | {"fruit": owner.code}]
        if ids := [link["id"] for link in owner.trials if link["good"] and slot.items() <= link.items()]:
            for signals in storage.signals_of(db, list(storage.find(db, ids).values())):
                others += signals.values()
        values = scan.signal.values
        return any(
            other.values.shape == values.shape
            and np.percentile(np.abs(other.values - values), 90) < _ROUNDING_SHARE * np.abs(values).max()
            for other in others
        )

    def _remember(self, earlier: Earlier) -> None:
        self._seen[earlier.details["fingerprint"]][_place(earlier.details)] = earlier


def _place(details: JsonObject) -> tuple[str, int]:
    return details["named"]["fruit"], details["named"]["position"]
