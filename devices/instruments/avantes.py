"""AvaSoft's binary files, versions 7 and 8. All numbers are little-endian."""

import struct
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from devices.instruments.files import BadFile, padded_text

_VERSION_7, _VERSION_8 = struct.pack("<f", 70), b"AVS8"
_MODES_7 = ("scope", "absorbance", "transmittance", "irradiance")
_MODES_8 = ("scope", "absorbance", "scope minus dark", "transmittance", "irradiance", "reflectance")
# Size of the rest, mode, serial, first and last pixel, integration, averages, smoothing, date.
_CHANNEL_8 = struct.Struct("<IxB2x10s65xHHf4xI2xH25xI190x")
_BETWEEN_CHANNELS = 10
_CUT_SHORT = "This AvaSoft file is cut short. Copy it from the spectrometer's PC again."
_DAMAGED = "This AvaSoft file is damaged. Copy it from the spectrometer's PC again."


@dataclass(frozen=True, eq=False)
class Channel:
    """One spectrometer's counts. AvaSoft stores no ratio, and works it out for the screen."""

    wavelength_nm: NDArray[np.float64]
    sample: NDArray[np.float64]
    dark: NDArray[np.float64] | None
    white: NDArray[np.float64] | None
    mode: str
    serial: str
    integration_ms: float
    averages: int
    smoothing_pixels: int
    saved_at: datetime | None

    def shown(self) -> NDArray[np.float64]:
        """As AvaSoft shows it. Irradiance needs a calibration that is not in the file, so it stays counts."""
        if self.dark is None:
            return self.sample
        if self.mode == "scope minus dark":
            return self.sample - self.dark
        if self.white is None or self.mode not in ("absorbance", "transmittance", "reflectance"):
            return self.sample
        ratio = share_of_white(self.sample, self.dark, self.white)
        return -np.log10(np.where(ratio > 0, ratio, 1)) if self.mode == "absorbance" else 100 * ratio


def share_of_white(sample: NDArray[Any], dark: NDArray[Any], white: NDArray[Any]) -> NDArray[np.float64]:
    """AvaSoft gives 0 where the white is no brighter than the dark."""
    return np.asarray(np.divide(sample - dark, white - dark, out=np.zeros(len(dark)), where=white > dark))


def is_binary(data: bytes) -> bool:
    return data.startswith(_VERSION_7) or (data.startswith(_VERSION_8) and b"\0" in data[:16])


def read_channels(data: bytes) -> list[Channel]:
    try:
        with np.errstate(all="ignore"):
            channels = _version_8(data) if data.startswith(_VERSION_8) else [_version_7(data)]
    except struct.error as error:
        raise BadFile(_CUT_SHORT) from error
    if not channels or not all(map(_is_sound, channels)):
        raise BadFile(_DAMAGED)
    return channels


def _is_sound(one: Channel) -> bool:
    numbers = (one.wavelength_nm, one.sample, one.dark, one.white, one.integration_ms)
    is_finite = all(np.isfinite(some).all() for some in numbers if some is not None)
    return is_finite and len(one.sample) > 1 and bool((np.diff(one.wavelength_nm) > 0).all())


def _version_8(data: bytes) -> list[Channel]:
    channels, at = [], 6
    for _ in range(*struct.unpack_from("B", data, 5)):
        size, mode, serial, first, last, integration_ms, averages, smoothing, date = _CHANNEL_8.unpack_from(
            data, at
        )
        if at + size + _BETWEEN_CHANNELS > len(data):
            raise BadFile(_CUT_SHORT)
        pixels = last - first + 1
        if pixels < 2 or _CHANNEL_8.size + 16 * pixels > size:
            raise BadFile(_DAMAGED)
        arrays = np.frombuffer(data, "<f4", 4 * pixels, at + _CHANNEL_8.size).astype(np.float64)
        wavelength_nm, sample, dark, white = arrays.reshape(4, pixels)
        channels.append(
            Channel(
                wavelength_nm,
                sample,
                dark,
                white,
                _mode(_MODES_8, mode),
                padded_text(serial),
                round(integration_ms, 3),
                averages,
                smoothing,
                _time(date >> 20, date >> 16 & 15, date >> 11 & 31, date >> 6 & 31, date & 63),
            )
        )
        at += size + _BETWEEN_CHANNELS
    return channels


def _version_7(data: bytes) -> Channel:
    """Everything is a float32, even a letter: 100 of header, the pixels, and 3 of settings."""
    head = struct.unpack_from("<100f", data)
    if not np.isfinite(head).all():
        raise BadFile(_DAMAGED)
    first, last, mode = map(int, head[79:82])
    if not 0 <= first < last < 2**16:
        raise BadFile(_DAMAGED)
    pixels = last - first + 1
    # A file has either the sample alone, or the sample, white and dark of each pixel in turn.
    columns = {4 * (103 + count * pixels): count for count in (1, 3)}.get(len(data))
    if columns is None:
        raise BadFile(_CUT_SHORT)
    integration_ms, averages, _ = struct.unpack("<3f", data[-12:])
    if not (integration_ms > 0 and averages >= 1 and averages.is_integer()):
        raise BadFile(_DAMAGED)
    counts = np.frombuffer(data, "<f4", columns * pixels, 400).astype(np.float64).reshape(pixels, columns)
    sample, white, dark = counts.T.copy() if columns == 3 else (counts[:, 0], None, None)
    # The time and the date are packed as DOS did.
    clock, day = map(int, head[87:89])
    return Channel(
        np.polyval(head[78:73:-1], np.arange(first, last + 1.0)),
        sample,
        dark,
        white,
        _mode(_MODES_7, mode) if columns == 3 else "scope",
        padded_text(bytes(int(letter) % 256 for letter in head[1:10])),
        round(integration_ms, 3),
        int(averages),
        int(head[91]),
        _time(1980 + (day >> 9), day >> 5 & 15, day & 31, clock >> 11, clock >> 5 & 63, 2 * (clock & 31)),
    )


def _mode(names: tuple[str, ...], number: int) -> str:
    return dict(enumerate(names)).get(number, "other")


def _time(year: int, month: int, day: int, hour: int, minute: int, second: int = 0) -> datetime | None:
    with suppress(ValueError, OverflowError):
        return datetime(year, month, day, hour, minute, second)  # noqa: DTZ001 (the PC's zone is not kept)
    return None
