"""What stands in for a hidden part of a row. Zeros would be a signal that no model has met."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ml.errors import Untrainable
from ml.explaining.contact import onsets_s
from ml.recipe import VIBRATION
from ml.series import Floats, despike
from ml.signals import Sample, Signal

MAX_DONORS = 64
ENVELOPES = 50  # spans in a recording over which loudness is measured
SILENCE = 1e-3  # of the overall RMS; keeps the logarithm finite


class StandIns:
    """For the rows to explain, from background rows of every class, such as the training rows.

    `streams` are those that the model reads, and the only ones that are ever hidden.
    """

    def __init__(
        self, samples: Sequence[Sample], background: Sequence[Sample], streams: Sequence[str]
    ) -> None:
        if not samples or not background:
            raise Untrainable("An explanation needs both rows to explain and background rows.")
        shuffled = np.random.default_rng(0).permutation(len(background)).tolist()
        donors = {
            stream: list(islice((row for row in shuffled if stream in background[row]), MAX_DONORS))
            for stream in streams
        }
        used = sorted(set().union(*donors.values()))
        onsets = onsets_s([*samples, *(background[row] for row in used)])
        onset_of = dict(zip(used, onsets[len(samples) :], strict=True))
        self.samples, self._onsets_s = samples, onsets[: len(samples)]
        self._donors = {
            stream: [(background[row][stream], onset_of[row]) for row in rows]
            for stream, rows in donors.items()
            if rows
        }
        self._usual: dict[tuple[int, str], NDArray[Any]] = {}

    def streams_of(self, row: int) -> list[str]:
        """Those that can be hidden: the row has them, and so has some of the background."""
        return [stream for stream in self._donors if stream in self.samples[row]]

    def borrowed(self, row: int, stream: str, donor: int) -> Signal:
        """Another row's whole signal. A time series is moved so that the two make contact together."""
        own, donors = self.samples[row][stream], self._donors[stream]
        signal, onset_s = donors[donor % len(donors)]
        return replace(own, values=self._aligned(row, own, signal, onset_s)) if own.is_time_series else signal

    def usual(self, row: int, stream: str) -> NDArray[Any]:
        """The background's usual values, in the shape of the row's own."""
        if (row, stream) not in self._usual:
            self._usual[row, stream] = self._find_usual(row, stream)
        return self._usual[row, stream]

    def _find_usual(self, row: int, stream: str) -> NDArray[Any]:
        own, donors = self.samples[row][stream], self._donors[stream]
        if own.wavelength_nm is not None:
            return _usual_spectrum(own, [signal for signal, _ in donors])
        if own.is_image:
            # In the row's own type, which tells a photo from a thermal image.
            total = sum((signal.values for signal, _ in donors), np.zeros(own.values.shape))
            return (total / len(donors)).astype(own.values.dtype)
        clean = _centred if stream == VIBRATION else despike
        aligned = np.stack(
            [
                self._aligned(row, own, replace(one, values=clean(one.values.astype(np.float64))), onset_s)
                for one, onset_s in donors
            ]
        )
        return _usual_ring(own, aligned) if stream == VIBRATION else np.asarray(aligned.mean(axis=0))

    def _aligned(self, row: int, own: Signal, donor: Signal, onset_s: float) -> NDArray[Any]:
        return donor.values[nearest_frames(donor.times() - onset_s, own.times() - self._onsets_s[row])]


def nearest_frames(times: Floats, at_s: Floats) -> NDArray[np.intp]:
    """Whole frames, since interpolating would damp a vibration."""
    return np.searchsorted((times[:-1] + times[1:]) / 2, at_s)


def _usual_spectrum(own: Signal, donors: Sequence[Signal]) -> Floats:
    """The mean, at the row's own offset and gain. Those are scatter, and would stand out in every band."""
    mean = np.mean([donor.values for donor in donors], axis=0, dtype=np.float64)
    terms = np.column_stack([np.ones_like(mean), mean])
    return np.asarray(terms @ np.linalg.lstsq(terms, own.values.astype(np.float64))[0])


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
