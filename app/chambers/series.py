"""A log's readings as arrays, and the stretches in which they were outside a band."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from app.chambers.logger_file import Log
from app.protocols.schema import Band

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Quantity:
    key: str
    """As `Log` and `Hold` both name it."""
    label: str
    unit: str


QUANTITIES = (Quantity("temperature_c", "temperature", "°C"), Quantity("rh_pct", "humidity", "%"))


@dataclass(frozen=True)
class Excursion:
    start_s: float
    end_s: float
    worst: float


@dataclass(frozen=True)
class Series:
    """One quantity's readings, oldest first."""

    unix_s: Floats
    values: Floats

    @cached_property
    def ends_s(self) -> Floats:
        """A reading stands until the next one, but not across a gap in the log."""
        steps = np.diff(np.unique(self.unix_s))
        interval = np.median(steps) if len(steps) else 1.0
        following = np.append(self.unix_s[1:], np.inf)
        return np.where(following - self.unix_s <= 2 * interval, following, self.unix_s + interval)

    def excursions(
        self, band: Band, tolerance_min: int, start_s: float = -np.inf, end_s: float = np.inf
    ) -> list[Excursion]:
        """Those that the log shows between the two times, cut to them.

        Nobody knows when the band was crossed between two readings. So the time after an excursion's
        last reading counts towards its length, but does not bring in a fruit that arrived only then.
        """
        beyond = np.maximum(band[0] - self.values, self.values - band[1])
        outside = beyond > 0
        continues = outside[:-1] & outside[1:] & (self.ends_s[:-1] == self.unix_s[1:])
        firsts = np.flatnonzero(outside & ~np.append(False, continues))
        lasts = np.flatnonzero(outside & ~np.append(continues, False))
        counts = self.ends_s[lasts] - self.unix_s[firsts] > 60 * tolerance_min
        counts &= (self.unix_s[firsts] < end_s) & (self.unix_s[lasts] >= start_s) & (start_s < end_s)
        since = np.searchsorted(self.ends_s, start_s, "right")
        until = np.searchsorted(self.unix_s, end_s)
        found = []
        for first, last in zip(firsts[counts], lasts[counts], strict=True):
            seen = slice(min(max(first, since), last), min(last + 1, until))
            worst = self.values[seen][beyond[seen].argmax()]
            span = max(self.unix_s[first], start_s), min(self.ends_s[last], end_s)
            found.append(Excursion(float(span[0]), float(span[1]), float(worst)))
        return found


@dataclass(frozen=True)
class Readings:
    table: Floats
    """A row per reading: its Unix time, then each quantity or NaN."""

    @classmethod
    def of(cls, log: Log) -> Self:
        unix_s = [moment.timestamp() for moment in log.times]
        table = np.array([unix_s, *(getattr(log, quantity.key) for quantity in QUANTITIES)], "<f8").T
        return cls(table[np.argsort(unix_s, kind="stable")])

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        return cls(np.frombuffer(data, "<f8").reshape(-1, 1 + len(QUANTITIES)))

    def to_bytes(self) -> bytes:
        return self.table.tobytes()

    @cached_property
    def series(self) -> dict[Quantity, Series]:
        return {
            quantity: Series(self.table[known, 0], values[known])
            for quantity, values in zip(QUANTITIES, self.table.T[1:], strict=True)
            if (known := ~np.isnan(values)).any()
        }
