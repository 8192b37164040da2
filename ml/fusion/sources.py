"""How a branch reads its stream: raw signals to one array with a row for each sample."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.signal import butter, sosfiltfilt

from ml.checks import grid_fault, image_fault, series_width, sound_signals, spectrum_fault
from ml.fit import OnWork
from ml.images.features import image_features, picture_for, thermal_features
from ml.images.regions import is_thermal
from ml.images.weights import Weights, weights_of
from ml.networks.backbones import feature_map
from ml.networks.encoders import Encoder, HapticLstm, SpectrumCnn, TunedBlock
from ml.preprocessing import STEPS
from ml.recipe import ModelSpec
from ml.series import Floats, bin_means
from ml.signals import Sample, Signal

BANDS = 256
LOW_PASS_HZ = 10.0
Values = NDArray[np.floating[Any]]


@dataclass(frozen=True)
class Source(ABC):
    """Its fields are plain, and are saved as JSON."""

    stream: str

    @abstractmethod
    def read(self, samples: Sequence[Sample], on_work: OnWork = None) -> Values: ...


class Encoded(Source):
    """What it reads becomes features only in a network that is trained for it."""

    @abstractmethod
    def encoder(self, shape: tuple[int, ...], n_outputs: int) -> Encoder: ...


@dataclass(frozen=True)
class Haptic(Encoded):
    width: int

    def read(self, samples: Sequence[Sample], on_work: OnWork = None) -> Values:
        series_width(samples, self.stream, self.width)
        return np.stack([_smooth_steps(sample[self.stream]) for sample in samples])

    def encoder(self, shape: tuple[int, ...], n_outputs: int) -> Encoder:
        return HapticLstm(shape, n_outputs)


@dataclass(frozen=True)
class Spectrum(Encoded):
    """Two channels over even bands: the spectrum, and its standard normal variate, which has no level."""

    first_nm: float
    last_nm: float
    channels: int

    def read(self, samples: Sequence[Sample], on_work: OnWork = None) -> Values:
        edges = np.linspace(self.first_nm, self.last_nm, BANDS + 1)
        signals = sound_signals(
            samples, self.stream, lambda one: grid_fault(one, self.first_nm, self.last_nm, self.channels)
        )
        spectra = np.stack(
            [
                bin_means(one.values.astype(np.float64), np.asarray(one.wavelength_nm), edges)
                for one in signals
            ]
        )
        sd = spectra.std(axis=1, keepdims=True)
        return np.concatenate(
            [spectra, (spectra - spectra.mean(axis=1, keepdims=True)) / np.where(sd, sd, 1)], axis=2
        )

    def encoder(self, shape: tuple[int, ...], n_outputs: int) -> Encoder:
        return SpectrumCnn(shape, n_outputs)


@dataclass(frozen=True)
class Region(Source):
    def read(self, samples: Sequence[Sample], on_work: OnWork = None) -> Values:
        return thermal_features(_images(samples, self.stream, thermal=True))


@dataclass(frozen=True)
class Frozen(Source):
    thermal: bool
    backbone: str
    weights_sha256: str
    as_tomato_paper: bool

    def read(self, samples: Sequence[Sample], on_work: OnWork = None) -> Values:
        images = _images(samples, self.stream, self.thermal)
        return image_features(images, self.weights().backbone, as_tomato_paper=self.as_tomato_paper)

    def weights(self) -> Weights:
        return weights_of(self.backbone, self.weights_sha256)


class Tuned(Frozen, Encoded):
    def read(self, samples: Sequence[Sample], on_work: OnWork = None) -> Values:
        """The trunk's maps, which are too large to be cached."""
        weights, images = self.weights(), _images(samples, self.stream, self.thermal)

        def maps_of(row: int) -> Values:
            if on_work:
                on_work(f"{self.backbone} has read {row:,} of {len(images):,} images")
            picture = picture_for(images[row], self.backbone, self.as_tomato_paper)
            return feature_map(weights, picture, trunk_only=True)

        first = maps_of(0)
        maps = np.empty((len(images), *first.shape), TunedBlock.dtype)
        for row in range(len(images)):
            maps[row] = maps_of(row) if row else first
        return maps

    def encoder(self, shape: tuple[int, ...], n_outputs: int) -> Encoder:
        return TunedBlock(shape, n_outputs, self.weights(), pooled=not self.as_tomato_paper)


SOURCES: dict[str, type[Source]] = {kind.__name__: kind for kind in (Haptic, Spectrum, Region, Frozen, Tuned)}


def sources_of(spec: ModelSpec, stream: str, samples: Sequence[Sample], fine_tune: bool) -> list[Source]:
    signal = next(sample[stream] for sample in samples if stream in sample)
    if signal.is_time_series:
        return [Haptic(stream, series_width(samples, stream))]
    if (grid_nm := signal.wavelength_nm) is not None:
        sound_signals(samples, stream, spectrum_fault)
        return [Spectrum(stream, float(grid_nm[0]), float(grid_nm[-1]), min(len(grid_nm), BANDS))]
    thermal = is_thermal(signal.values)
    as_tomato_paper = spec.backbones == ("vgg16",) and not thermal
    sources: list[Source] = [
        (Tuned if fine_tune else Frozen)(stream, thermal, name, weights_of(name).sha256, as_tomato_paper)
        for name in spec.backbones
    ]
    return [*sources, Region(stream)] if thermal else sources


def _images(samples: Sequence[Sample], stream: str, thermal: bool) -> list[NDArray[Any]]:
    return [one.values for one in sound_signals(samples, stream, lambda one: image_fault(one, thermal))]


def _smooth_steps(signal: Signal) -> Floats:
    """The paper's fourth-order Butterworth, run both ways so that it delays nothing, then a mean per step."""
    values, times = signal.values.astype(np.float64), signal.times()
    if len(times) - 1 > 2 * LOW_PASS_HZ * (span_s := times[-1] - times[0]) > 0:
        values = sosfiltfilt(
            butter(4, LOW_PASS_HZ, fs=(len(times) - 1) / span_s, output="sos"), values, 0, padlen=0
        )
    return bin_means(values, times, np.linspace(times[0], times[-1], STEPS + 1))
