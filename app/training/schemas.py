from datetime import datetime
from typing import Literal

from pydantic import Field

from app.core.schema import Input, Output
from app.core.text import Code, Id
from ml.metrics import ClassScore, MeanSd
from ml.recipe import Schedule

RunStatus = Literal["queued", "running", "done", "failed", "cancelled"]


class Recipe(Input):
    models: list[Code] = Field(
        min_length=1, max_length=20, examples=[["transformer", "transformer:pressure"]]
    )
    splits: int = Field(
        default=10, ge=1, le=100, description="A dataset with a split of its own has just that."
    )
    seed: int = Field(default=0, ge=0, lt=2**32)
    max_epochs: int = Field(default=Schedule.max_epochs, ge=1, le=5000)
    patience: int = Field(default=Schedule.patience, ge=1, le=5000)


class NewRun(Recipe):
    dataset: Id


class FitView(Output):
    id: int
    model: str
    split: int
    status: str
    epochs: int
    error: str | None
    accuracy: float | None


class Result(Output):
    """On test rows. The confusion matrix is summed over the splits, with a row per true class."""

    model: str
    splits_done: int
    accuracy: MeanSd
    classes: list[str]
    confusion: list[list[int]]
    per_class: list[ClassScore]


class RunView(Output):
    id: int
    study: str
    simulated: bool = Field(description="Scores on simulated fruit show that training works, and no more.")
    dataset: int
    recipe: Recipe
    created_at: datetime
    status: RunStatus
    error: str | None
    results: list[Result]
    fits: list[FitView]
    versions: dict[str, str]


class RowResult(Output):
    """What one model made of one row, from a split that held the row out if there is one."""

    row: int
    fruit: str
    fruit_id: int
    label: str
    predicted: str
    probability: float
    split: int
    part: str
    window_s: tuple[float, float]
    attribution: dict[str, list[float]]
