from datetime import datetime
from typing import Literal

from pydantic import Field

from app.core.schema import Input, Output, Paging
from app.core.text import Code, Id
from ml.metrics import ClassScore, MeanSd
from ml.recipe import Schedule
from ml.statistics import Comparison

RunStatus = Literal["queued", "running", "done", "failed", "cancelled"]
PAPER = ["transformer", "lstm", "rnn", "cnn", "transformer:pressure", "transformer:vibration"]
PAPERS = {
    "citrus": PAPER,
    "tomato": ["tomato_fusion", "vgg16", "spectrum_cnn", "haptic_lstm"],
    "pineapple": ["pineapple_fusion", "resnet18", "vgg16", "inception_v3"],
}


class Recipe(Input):
    models: list[Code] = Field(
        default=["auto"], min_length=1, max_length=20, examples=[["auto"], *PAPERS.values()]
    )
    splits: int = Field(default=10, ge=1, le=100, description="A dataset's own split counts as one.")
    hold_out: Literal["fruit", "batch", "day"] = Field(default="fruit", description="What is tested whole.")
    seed: int = Field(default=0, ge=0, lt=2**32)
    max_epochs: int = Field(default=Schedule.max_epochs, ge=1, le=5000)
    patience: int = Field(default=Schedule.patience, ge=1, le=5000)
    fine_tune: bool = Field(default=False, description="Train each backbone's last block too. It is slow.")


class NewRun(Recipe):
    dataset: Id


class RunFilter(Paging):
    dataset: Id | None = None


class RowFilter(Paging):
    model: Code | None = Field(default=None, description="By default, the run's first.")
    fruit: Code | None = None
    part: Literal["train", "val", "test"] | None = None


class FitView(Output):
    id: int
    model: str
    split: int
    status: str
    epochs: int
    preparing: str | None = Field(description="What a running fit is busy with before its first epoch.")
    error: str | None
    accuracy: float | None
    rmse: float | None


class Scores(Output):
    """Classes have an accuracy, and numbers have the RMSE, R² and RPD."""

    interval: tuple[float, float] | None = Field(description="95 %, of the accuracy or the RMSE.")
    accuracy: MeanSd | None = None
    classes: list[str] = Field(default=[])
    confusion: list[list[int]] = Field(default=[], description="Summed over the splits; a row per label.")
    per_class: list[ClassScore] = Field(default=[])
    rmse: MeanSd | None = None
    r2: MeanSd | None = None
    rpd: MeanSd | None = None

    @property
    def score(self) -> MeanSd:
        score = self.accuracy or self.rmse
        assert score
        return score


class Tested(Scores):
    """Its own scores count each test row, which is one view of a fruit."""

    per_fruit: Scores | None = Field(default=None, description="With views pooled, where fruit have several.")
    per_position: dict[str, Scores] = Field(default={})


class Result(Tested):
    model: str
    splits_done: int
    against_best: Comparison | None = Field(default=None, description="This score less the best's, paired.")


class Baseline(Output):
    name: str
    score: MeanSd
    against_best: Comparison | None


class ConfoundView(Output):
    name: str
    score: float
    chance: float
    p_value: float
    tripped: bool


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
    best: str | None = Field(description="Of the models that finished every split.")
    baselines: list[Baseline]
    confounds: list[ConfoundView]
    fits: list[FitView]
    versions: dict[str, str]


class RowResult(Output):
    """What one model made of one row, from a split that held the row out if there is one."""

    row: int
    fruit: str
    fruit_id: int
    position: str | None
    label: str | float
    predicted: str | float
    predicted_for_fruit: str | float | None = Field(description="From all its views, if it has several.")
    probability: float | None
    split: int
    part: str
    window_s: tuple[float, float]
    attribution: dict[str, list[float]]

    @property
    def view(self) -> str:
        return f"{self.fruit}, position {self.position}" if self.position else self.fruit

    @property
    def miss(self) -> float:
        if isinstance(self.label, str) or isinstance(self.predicted, str):
            return float(self.label != self.predicted)
        return abs(self.label - self.predicted)
