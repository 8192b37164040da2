from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from app.core.schema import Input, Output
from app.core.text import Code, Id
from ml.signals import Signal


class ChosenModel(Input):
    model: Code | None = Field(default=None, description="By default, the run's first.")
    sure_from: float = Field(default=0.8, ge=0, le=1, description="Below this probability, it is unsure.")


class Service(ChosenModel):
    run: Id


class ServiceView(Output):
    run: int
    model: str
    sure_from: float


class RawStream(Input):
    values: list[list[float]] | list[list[list[float]]] = Field(
        min_length=2,
        description="A row for each time or wavelength, or an image as (height, width, channels).",
    )
    rate_hz: float | None = Field(default=None, gt=0)
    time_s: list[float] | None = None
    wavelength_nm: list[float] | None = None
    dtype: Literal["uint8", "uint16", "float32"] | None = Field(
        default=None,
        description="Of an image, since JSON does not tell. By default, as the model learned it.",
    )

    @model_validator(mode="after")
    def _is_a_signal(self) -> Self:
        try:
            values = np.array(self.values)
        except ValueError:
            raise ValueError("needs rows of one width") from None
        axes = sum(axis is not None for axis in (self.rate_hz, self.time_s, self.wavelength_nm))
        if values.ndim == 3 and axes:
            raise ValueError("is an image, which has no rate_hz, time_s or wavelength_nm")
        if values.ndim == 2 and (axes != 1 or self.dtype):
            raise ValueError("needs one of rate_hz, time_s and wavelength_nm, unless each pixel is a list")
        if self.wavelength_nm is not None and values.shape[1] != 1:
            raise ValueError("needs one value in each row of a spectrum")
        for name, axis in (("time", self.time_s), ("wavelength", self.wavelength_nm)):
            if axis is not None and (len(axis) != len(values) or np.diff(axis).min() <= 0):
                raise ValueError(f"needs a rising {name} for each row")
        return self

    def signal(self) -> Signal:
        time_s, wavelength_nm = (
            np.array(axis) if axis else None for axis in (self.time_s, self.wavelength_nm)
        )
        return Signal(np.array(self.values, self.dtype), self.rate_hz, time_s, wavelength_nm)


class NewPrediction(ChosenModel):
    streams: dict[Code, RawStream] = Field(min_length=1, max_length=64)


class Verdict(Output):
    label: str | None = Field(
        default=None, description="Null when the model is unsure, or estimates a number."
    )
    probabilities: dict[str, float] | None = None
    value: float | None = None
    error: str | None = None
    simulated: bool = Field(default=False, description="Whether the model learned from simulated fruit.")
    model_ms: float | None = None

    @property
    def words(self) -> str:
        if self.error:
            return f"none. {self.error}"
        if self.probabilities is None:
            return f"{self.value:.4g}"
        likeliest, probability = max(self.probabilities.items(), key=lambda pair: pair[1])
        return (
            f"{self.label} ({probability:.2f})" if self.label else f"unsure ({likeliest}, {probability:.2f})"
        )
