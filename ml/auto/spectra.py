"""The features of a spectrum: the usual pre-treatments of chemometrics, and its local shapes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.ndimage import median_filter
from scipy.signal import savgol_filter

from ml.auto.blocks import Block, Found
from ml.auto.intervals import decimate
from ml.auto.kernels import kernel_features
from ml.checks import grid_fault, require_like_units
from ml.series import Floats
from ml.signals import Sample, Signal

MAX_CHANNELS = 400  # neighbours are averaged down to this; a fruit's bands are tens of nanometres wide
SMOOTHING_SHARE = 0.05  # of the channels, in a Savitzky-Golay window
DARK_SHARE = 0.005  # of the usual peak; below it a logarithm would only magnify noise
NOISY = 5  # times the median channel's noise


@dataclass(frozen=True)
class SpectrumLayout:
    name: str
    wavelength_nm: tuple[float, ...]
    usual: tuple[float, ...]
    """The median of the known spectra, channel by channel as the model reads them."""

    @classmethod
    def fit(cls, name: str, signals: Sequence[Signal]) -> Self:
        """On the commonest grid, without its noisy ends."""
        grids = Counter(np.asarray(signal.wavelength_nm, np.float64).tobytes() for signal in signals)
        grid_nm = np.frombuffer(grids.most_common(1)[0][0])
        grid_nm = grid_nm[_quiet_range(_interpolated(signals, grid_nm))]
        return cls(name, tuple(grid_nm.tolist()), tuple(np.median(_on_grid(signals, grid_nm), 0).tolist()))

    def fault(self, signal: Signal) -> str | None:
        return grid_fault(signal, self.wavelength_nm[0], self.wavelength_nm[-1], len(self.usual))

    def check_units(self, samples: Sequence[Sample]) -> None:
        if signals := [sample[self.name] for sample in samples if self.name in sample]:
            require_like_units(
                self.name, _on_grid(signals, np.array(self.wavelength_nm)), np.array(self.usual)
            )

    def read(self, samples: Sequence[Sample]) -> Found:
        rows = [row for row, sample in enumerate(samples) if self.name in sample]
        if not rows:
            return {}
        raw = _on_grid([samples[row][self.name] for row in rows], np.array(self.wavelength_nm))
        blocks = self._blocks(raw).items()
        return {block: dict(zip(rows, table.astype(np.float32), strict=True)) for block, table in blocks}

    def _blocks(self, raw: Floats) -> dict[Block, Floats]:
        usual = np.array(self.usual)
        treated = {"raw": raw, "snv": _snv(raw)}
        dark = DARK_SHARE * np.abs(usual).max()
        # One that is well below zero has been centred or differentiated, and is no ratio of light.
        if usual.min() > -dark:
            treated["absorbance"] = -np.log10(raw.clip(0) + dark)
        for name, spectra in list(treated.items()):
            treated |= {f"{name}_slope": _derivative(spectra, 1), f"{name}_bend": _derivative(spectra, 2)}
        treated["msc"] = _msc(raw, usual)
        blocks = {Block(kind, self.name, role="linear"): table for kind, table in treated.items()}
        blocks[Block("levels", self.name, role="radial")] = np.hstack([raw, treated["snv"]])
        blocks[Block("slopes", self.name, role="radial")] = np.hstack(
            [treated["snv_slope"], treated["snv_bend"]]
        )
        blocks[Block("local_shapes", self.name)] = np.array([_local_shapes(row) for row in treated["snv"]])
        return blocks


def _interpolated(signals: Sequence[Signal], grid_nm: Floats) -> Floats:
    return np.array([np.interp(grid_nm, np.asarray(one.wavelength_nm), one.values[:, 0]) for one in signals])


def _on_grid(signals: Sequence[Signal], grid_nm: Floats) -> Floats:
    return decimate(_interpolated(signals, grid_nm).T, -(-len(grid_nm) // MAX_CHANNELS)).T


def _quiet_range(spectra: Floats) -> slice:
    """Where a lamp gives no light, a ratio to the white reference is wild, and would swamp SNV and PLS."""
    window = int(SMOOTHING_SHARE * spectra.shape[1])
    if window < 3:
        return slice(None)
    own = spectra - np.median(spectra, axis=0)
    # A second difference has √6 times the noise of one channel, and little of a band.
    noise = median_filter(np.abs(np.diff(own, 2)).mean(axis=0) / np.sqrt(6), window)
    quiet = np.flatnonzero(noise <= max(NOISY * np.median(noise), np.median(np.abs(own).mean(axis=0)) / 4))
    return slice(quiet[0], quiet[-1] + 3)


def _snv(spectra: Floats) -> Floats:
    """The standard normal variate: each spectrum at mean 0 and SD 1."""
    return _divide(spectra - spectra.mean(axis=1, keepdims=True), spectra.std(axis=1))


def _msc(spectra: Floats, reference: Floats) -> Floats:
    """Multiplicative scatter correction: without the offset and gain that best fit it to `reference`."""
    centred, reference = spectra - spectra.mean(axis=1, keepdims=True), reference - reference.mean()
    # A spectrum that is unlike the reference has a gain near zero, which must not blow it up.
    least = np.linalg.norm(centred, axis=1) * np.linalg.norm(reference) / 2
    return _divide(centred * (reference @ reference), np.maximum(centred @ reference, least))


def _divide(spectra: Floats, gains: Floats) -> Floats:
    return np.asarray(spectra / np.where(gains > 0, gains, 1)[:, None])


def _derivative(spectra: Floats, order: int) -> Floats:
    window = max(int(SMOOTHING_SHARE * spectra.shape[1]) | 1, 3)
    if window > spectra.shape[1]:
        return np.zeros_like(spectra)
    return np.asarray(savgol_filter(spectra, window, 2, deriv=order))


def _local_shapes(spectrum: Floats) -> Floats:
    return np.concatenate(kernel_features(spectrum[:, None], len(spectrum), kernels=48), axis=None)
