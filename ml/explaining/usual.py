"""What stands in for a hidden part of a row. Zeros would be a signal that no model has met."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ml.checks import series_width
from ml.errors import Untrainable
from ml.explaining.contact import onsets_s, series_streams
from ml.recipe import VIBRATION
from ml.series import Floats, despike
from ml.signals import Sample, Signal

MAX_BACKGROUND = 64
ENVELOPES = 50  # spans in a recording over which loudness is measured
SILENCE = 1e-3  # of the overall RMS; keeps the logarithm finite


def usual_values(samples: Sequence[Sample], background: Sequence[Sample]) -> list[dict[str, Floats]]:
    """For each row and time series, the background's usual values at the same times since contact."""
    if not samples or not background:
        raise Untrainable("An explanation needs both rows to explain and background rows.")
    rng = np.random.default_rng(0)
    donors = [background[row] for row in rng.permutation(len(background))[:MAX_BACKGROUND]]
    rows = [*samples, *donors]
    streams = series_streams(rows)
    if not streams:
        raise Untrainable("There is no time series that every row has, so there is nothing to hide.")
    for stream in streams:
        series_width(rows, stream)
    onsets, donor_onsets = np.split(onsets_s(rows), [len(samples)])

    usual: list[dict[str, Floats]] = [{} for _ in samples]
    for stream in streams:
        clean = _centred if stream == VIBRATION else despike
        recordings = [
            (clean(donor[stream].values.astype(np.float64)), donor[stream].times() - onset_s)
            for donor, onset_s in zip(donors, donor_onsets, strict=True)
        ]
        for values, sample, onset_s in zip(usual, samples, onsets, strict=True):
            at_s = sample[stream].times() - onset_s
            aligned = np.stack([frames[nearest_frames(times, at_s)] for frames, times in recordings])
            values[stream] = _usual_ring(sample[stream], aligned) if stream == VIBRATION else aligned.mean(0)
    return usual


def nearest_frames(times: Floats, at_s: Floats) -> NDArray[np.intp]:
    """Whole frames, since interpolating would damp a vibration."""
    return np.searchsorted((times[:-1] + times[1:]) / 2, at_s)


def _usual_ring(own: Signal, aligned: Floats) -> Floats:
    """Vibrations average to silence, so their mixture is brought to their geometric mean loudness.

    It rests on the row's own level, because a step at each end would be a click.
    """
    mixture = aligned.mean(axis=0)
    loudness = np.exp(np.log(_envelope(aligned)).mean(axis=0))
    return np.asarray(np.median(own.values, axis=0) + mixture / _envelope(mixture) * loudness)


def _envelope(values: Floats) -> Floats:
    power = ndimage.uniform_filter1d(values**2, max(3, values.shape[-2] // ENVELOPES), axis=-2)
    return np.asarray(np.sqrt(np.maximum(power, SILENCE**2 * power.mean() or 1.0)))


def _centred(values: Floats) -> Floats:
    return np.asarray(values - np.median(values, axis=0))
