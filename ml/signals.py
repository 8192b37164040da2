"""What one stream of one capture holds."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Kind = Literal["series", "spectrum", "image"]


@dataclass(frozen=True, eq=False)
class Signal:
    """Raw values and the axis they lie on.

    A time series is (T, C) with either `rate_hz` or `time_s`. A spectrum is (T, 1) with
    `wavelength_nm`. An image is (H, W, C) with none of them.
    """

    values: NDArray[Any]
    rate_hz: float | None = None
    time_s: NDArray[np.float64] | None = None
    wavelength_nm: NDArray[np.float64] | None = None

    @property
    def kind(self) -> Kind:
        return "series" if self.is_time_series else "image" if self.wavelength_nm is None else "spectrum"

    @property
    def is_time_series(self) -> bool:
        return self.rate_hz is not None or self.time_s is not None

    @property
    def is_image(self) -> bool:
        return self.kind == "image"

    def times(self) -> NDArray[np.float64]:
        """Seconds of each step. The streams of one capture share their zero."""
        if self.time_s is not None:
            return self.time_s
        if self.rate_hz is None:
            raise ValueError("A spectrum or an image has no times.")
        return np.arange(len(self.values), dtype=np.float64) / self.rate_hz


Sample = Mapping[str, Signal]
"""One row of a dataset: its signals by stream name. A stream that the row lacks is absent."""
