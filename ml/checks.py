"""Refusals of data that no model can use. Light enough to run before a job is queued.

A fault is what is wrong with a signal, as the rest of a sentence that names it.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ml.errors import Untrainable
from ml.images.regions import is_thermal
from ml.signals import Sample, Signal

EDGE_SHARE = 0.005  # of the range may be lacking at each end, as after a recalibration
COARSEST = 4  # times the spacing that the model reads; interpolation can't bring back a band
# Fruit differ by a few times, and a percentage from a share by a hundred.
_MOST_TIMES_APART = 20
_MOST_COLOURS = 4  # red, green, blue and opacity
_IMAGE = {True: "a thermal image in °C", False: "a photo"}

FaultOf = Callable[[Signal], str | None]


def require_sound(samples: Sequence[Sample], stream: str, fault_of: FaultOf) -> None:
    """In the rows that have the stream."""
    for row, sample in enumerate(samples, start=1):
        if stream in sample and (fault := fault_of(sample[stream])):
            raise Untrainable(f"Stream {stream!r} of row {row} {fault}.")


def sound_signals(samples: Sequence[Sample], stream: str, fault_of: FaultOf) -> list[Signal]:
    """Of a stream that every row must have."""
    if not samples:
        raise Untrainable("There are no rows.")
    for row, sample in enumerate(samples, start=1):
        if stream not in sample:
            raise Untrainable(f"Row {row} lacks the stream {stream!r}.")
    require_sound(samples, stream, fault_of)
    return [sample[stream] for sample in samples]


def series_width(samples: Sequence[Sample], stream: str, expected: int | None = None) -> int:
    """The stream's channel count, once every row is seen to hold it as a sound time series."""
    width = expected or int(sound_signals(samples[:1], stream, series_fault)[0].values.shape[1])
    sound_signals(samples, stream, lambda signal: series_fault(signal, width))
    return width


def series_fault(signal: Signal, width: int | None = None) -> str | None:
    if not signal.is_time_series or signal.values.ndim != 2:
        return "is not a time series of shape (steps, channels)"
    times = signal.times()
    if len(times) != len(signal.values) or not np.isfinite(times).all() or (np.diff(times) < 0).any():
        return "needs one time for each step, in rising order"
    if width and signal.values.size and signal.values.shape[1] != width:
        return f"has {signal.values.shape[1]} channels, not {width}"
    return values_fault(signal)


def spectrum_fault(signal: Signal) -> str | None:
    wavelength_nm = signal.wavelength_nm
    if wavelength_nm is None or signal.values.shape[1:] != (1,):
        return "is not a spectrum of shape (wavelengths, 1)"
    if len(wavelength_nm) != len(signal.values) or not (np.diff(wavelength_nm) > 0).all():
        return "needs one wavelength for each value, in rising order"
    return values_fault(signal)


def grid_fault(signal: Signal, first_nm: float, last_nm: float, channels: int) -> str | None:
    """Of a spectrum, for a model that reads that many channels over that range."""
    if (fault := spectrum_fault(signal)) or (own_nm := signal.wavelength_nm) is None:
        return fault
    slack_nm = EDGE_SHARE * (last_nm - first_nm)
    if own_nm[0] > first_nm + slack_nm or own_nm[-1] < last_nm - slack_nm:
        return (
            f"runs from {own_nm[0]:g} to {own_nm[-1]:g} nm, "
            f"which does not cover the model's {first_nm:g} to {last_nm:g} nm"
        )
    inside = np.count_nonzero((own_nm >= first_nm - slack_nm) & (own_nm <= last_nm + slack_nm))
    if inside * COARSEST < channels:
        return f"is too coarse: it has {inside} wavelengths where the model reads {channels}"
    return None


def times_apart(one: ArrayLike, other: ArrayLike) -> float | None:
    """How far apart the levels of two spectra are, if it is so far that their units must differ."""
    least, most = sorted(float(np.percentile(np.abs(values), 75)) for values in (one, other))
    return most / least if most > _MOST_TIMES_APART * least > 0 else None


def require_like_units(stream: str, spectra: NDArray[Any], usual: NDArray[Any]) -> None:
    """`spectra` has rows like `usual`, the model's own. One that was centred has no level to go by."""
    if np.percentile(usual, 10) > 0 and (apart := times_apart(spectra, usual)):
        raise Untrainable(
            f"Stream {stream!r} and the spectra that the model learned from are {apart:,.0f} times apart. "
            "Give it the same kind: raw counts, shares of the white reference, or percentages."
        )


def image_fault(signal: Signal, thermal: bool) -> str | None:
    """Of its form alone, since a look at every pixel takes longer than a fit to cached features."""
    values = signal.values
    if not signal.is_image or values.ndim != 3 or not values.size:
        return "is not an image of shape (height, width, channels)"
    if values.shape[2] > _MOST_COLOURS:
        return f"has the shape {values.shape}, and an image's last axis holds 1 to {_MOST_COLOURS} channels"
    return None if is_thermal(values) == thermal else f"is {_IMAGE[not thermal]}, not {_IMAGE[thermal]}"


def values_fault(signal: Signal) -> str | None:
    if signal.values.size == 0:
        return "is empty"
    return None if np.isfinite(signal.values).all() else "holds NaN or infinity"
