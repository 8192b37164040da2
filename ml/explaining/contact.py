"""Where each row's action begins on its own clock."""

from collections.abc import Sequence

import numpy as np

from ml.contact import are_grasps, contact_span
from ml.recipe import PRESSURE
from ml.series import Floats
from ml.signals import Sample, Signal


def series_of(sample: Sample) -> dict[str, Signal]:
    return {stream: signal for stream, signal in sample.items() if signal.is_time_series}


def series_streams(samples: Sequence[Sample]) -> list[str]:
    """The time series that every row has."""
    common = set.intersection(*(set(series_of(sample)) for sample in samples)) if samples else set()
    return sorted(common)


def contacts_s(samples: Sequence[Sample]) -> Floats | None:
    """NaN for a row that starts loaded or has no pressure. None if the rows are not grasps."""
    spans = {
        row: contact_span(one[PRESSURE]) for row, one in enumerate(samples) if PRESSURE in series_of(one)
    }
    if not spans or not are_grasps(list(spans.values())):
        return None
    return np.array([span[0] if (span := spans.get(row)) else np.nan for row in range(len(samples))])


def onsets_s(samples: Sequence[Sample]) -> Floats:
    """The contact of a grasp, and the start of any other recording."""
    starts = np.array(
        [min((signal.times()[0] for signal in series_of(sample).values()), default=0.0) for sample in samples]
    )
    contacts = contacts_s(samples)
    return starts if contacts is None else np.fmax(starts, contacts)
