"""Rows as the networks get them, before any scaling that is learnt from training rows."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice

import numpy as np

from ml.contact import are_grasps, contact_span, window_s
from ml.preprocessing import STEPS, resample
from ml.recipe import PRESSURE
from ml.signals import Sample, Signal

_ROWS_THAT_DECIDE = 200


def model_ready(samples: Callable[[], Iterable[Sample]]) -> Iterator[Sample]:
    """Each time series becomes 50 steps, whose time runs from 0 to 1 over the window."""
    # The first rows are read twice, since with their images they might not fit in memory.
    align = are_grasps(list(map(_contact, islice(samples(), _ROWS_THAT_DECIDE))))
    for sample in samples():
        if series := [name for name, signal in sample.items() if signal.is_time_series]:
            edges = np.linspace(*window_s(sample, series, _contact(sample) if align else None), STEPS + 1)
            steps = {name: resample(name, sample[name], edges).astype(np.float32) for name in series}
            yield {**sample, **{name: Signal(values, STEPS) for name, values in steps.items()}}
        else:
            yield sample


def _contact(sample: Sample) -> tuple[float, float] | None:
    return contact_span(sample[PRESSURE]) if PRESSURE in sample and sample[PRESSURE].is_time_series else None
