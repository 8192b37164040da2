from datetime import datetime
from typing import Any

from pydantic import Field

from app.core.schema import Input, Output
from app.core.text import Code, Line


class NewDataset(Input):
    target: Line | None = Field(default=None, description="A field or attribute; by default, the protocol's.")
    groups: list[Line] = Field(default=[], max_length=1000, description="By default, all.")
    labels: list[Line] = Field(
        default=[], max_length=1000, description="Classes of the target; by default, all."
    )
    batches: list[Code] = Field(default=[], max_length=1000, description="By default, all.")
    with_deviations: bool = Field(default=True, description="Whether fruit with deviations are taken.")
    with_flagged: bool = Field(default=False, description="Whether trials that failed a check are taken.")
    repeat_grasps: bool = Field(default=False, description="Whether good grasps after the first are taken.")
    whole_rows: bool = Field(default=False, description="Take only positions that have every capture.")
    other_studies: list[Code] = Field(
        default=[],
        max_length=20,
        description="Their fruit join in. Only members of them all see the dataset.",
    )


class Some(Output):
    """A number of fruit, and the codes of the first."""

    count: int = 0
    codes: list[str] = Field(default=[])


class Changes(Output):
    """Against the study's previous dataset of the same target and studies."""

    previous: int
    previous_number: int
    is_identical: bool
    added: Some
    removed: Some
    relabelled: Some
    other_trials: Some


class DatasetView(Output):
    id: int
    study: str
    simulated: bool
    number: int
    created_at: datetime
    target: str
    rows: int
    classes: dict[str, int] | None
    streams: list[dict[str, Any]]
    selection: NewDataset | None
    left_out: dict[str, int]
    left_out_codes: dict[str, list[str]] | None = Field(description="The first fruit for each cause.")
    changes: Changes | None
    content_hash: str
    bundle_sha256: str = Field(description="Of the npz file.")
    bundle_bytes: int
