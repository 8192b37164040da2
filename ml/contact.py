"""When the fingers touch the fruit. Models read a grasp from there, so that timing does not show size."""

from collections.abc import Sequence

import numpy as np

from ml.series import despike
from ml.signals import Sample, Signal

Span = tuple[float, float]

CONTACT_SHARE = 0.1  # of the range of the summed pressure
GRASP_SHARE = 0.75  # of the rows must start unloaded
MARGIN_SHARE = 0.02  # of the contact; the film rings at the first touch, before the pressure has risen


def contact_span(pressure: Signal) -> Span | None:
    """When the load first rises and last falls. None if the recording does not start unloaded."""
    times, load = pressure.times(), despike(pressure.values.astype(np.float64)).sum(axis=1)
    threshold = load.min() + CONTACT_SHARE * np.ptp(load)
    loaded = np.flatnonzero(load > threshold)
    if len(loaded) == 0 or loaded[0] == 0:
        return None

    # Between frames, because at 20 Hz a whole frame is 2.5 mm of finger travel.
    def crossing(below: int, above: int) -> float:
        return float(np.interp(threshold, load[[below, above]], times[[below, above]]))

    first, last = loaded[0], loaded[-1]
    release = crossing(last + 1, last) if last + 1 < len(load) else float(times[-1])
    return crossing(first - 1, first), release


def are_grasps(contacts: Sequence[Span | None]) -> bool:
    """Decided for the dataset: in a recording of sliding, a row that starts low does so by chance."""
    return bool(np.mean([contact is not None for contact in contacts]) >= GRASP_SHARE)


def window_s(sample: Sample, streams: Sequence[str], contact: Span | None) -> Span:
    """From contact to release, or without a contact the whole recording."""
    clocks = [sample[stream].times() for stream in streams]
    first, last = float(min(clock[0] for clock in clocks)), float(max(clock[-1] for clock in clocks))
    if contact is None:
        return first, last
    margin = MARGIN_SHARE * (contact[1] - contact[0])
    first = max(first, contact[0] - margin)
    return first, max(first, min(last, contact[1] + margin))
