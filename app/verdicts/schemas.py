from typing import Self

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
    values: list[list[float]] = Field(min_length=2, description="A row of channels for each time.")
    rate_hz: float | None = Field(default=None, gt=0)
    time_s: list[float] | None = None

    @model_validator(mode="after")
    def _is_a_series(self) -> Self:
        if len({len(row) for row in self.values}) > 1:
            raise ValueError("needs rows of one width")
        if (self.rate_hz is None) == (self.time_s is None):
            raise ValueError("needs either rate_hz or time_s")
        if self.time_s is not None and (
            len(self.time_s) != len(self.values) or np.diff(self.time_s).min() <= 0
        ):
            raise ValueError("needs a rising time for each row")
        return self

    def signal(self) -> Signal:
        return Signal(
            np.array(self.values), self.rate_hz, None if self.time_s is None else np.array(self.time_s)
        )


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
