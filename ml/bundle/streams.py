"""How streams are named and described, and the rules for signals that both reader and writer keep."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ml.bundle import limits
from ml.bundle.errors import BundleError
from ml.bundle.table import FIELD_PREFIX, TABLE_KEYS
from ml.signals import Kind

COMPANIONS = ("_rate_hz", "_offsets", "_time_s", "_wavelength_nm", "_present")
_NAME = re.compile(rf"[A-Za-z][A-Za-z0-9_]{{0,{limits.MAX_NAME_CHARS - 1}}}")
_SLOWEST_HZ, _FASTEST_HZ = 1e-9, 1e12


@dataclass(frozen=True)
class StreamShape:
    """`width` is the last axis: channels. `everywhere` says that no row lacks the stream."""

    name: str
    kind: Kind
    dtype: str
    width: int
    everywhere: bool


def check_name(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise BundleError(
            name,
            "is not a stream name, which is a letter and then letters, digits or _, "
            f"{limits.MAX_NAME_CHARS} at most.",
        )
    if name in TABLE_KEYS or f"{name}_".startswith(FIELD_PREFIX) or name.endswith(COMPANIONS):
        raise BundleError(name, "cannot name a stream, as it has another meaning in a bundle.")


def check_rate(name: str, rate_hz: float) -> None:
    if not _SLOWEST_HZ <= rate_hz <= _FASTEST_HZ:
        raise BundleError(f"{name}_rate_hz", f"is {rate_hz}, not from {_SLOWEST_HZ:g} to {_FASTEST_HZ:g}.")


def check_values(name: str, row: int, values: NDArray[Any]) -> None:
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        raise BundleError(name, f"row {row + 1} holds NaN or infinity.")


def check_times(name: str, row: int, time_s: NDArray[np.float64]) -> None:
    if not _increases(time_s):
        raise BundleError(
            f"{name}_time_s", f"must be finite and increase within a row; row {row + 1} does not."
        )


def check_wavelengths(name: str, wavelength_nm: NDArray[np.float64]) -> None:
    if not _increases(wavelength_nm) or wavelength_nm[0] <= 0:
        raise BundleError(f"{name}_wavelength_nm", "must be finite, positive and increasing.")


def no_signal(row: int) -> BundleError:
    return BundleError("file", f"row {row + 1} has no signal in any stream.")


def _increases(axis: NDArray[np.float64]) -> bool:
    return bool(np.isfinite(axis).all() and (axis[1:] > axis[:-1]).all())
