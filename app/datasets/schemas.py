from datetime import datetime
from typing import Any

from pydantic import Field

from app.core.schema import Input, Output
from app.core.text import Line


class NewDataset(Input):
    target: Line | None = Field(default=None, description="A field or attribute; by default, the protocol's.")
    with_deviations: bool = Field(default=True, description="Whether fruit with deviations are taken.")
    repeat_grasps: bool = Field(default=False, description="Whether good grasps after the first are taken.")
    whole_rows: bool = Field(default=False, description="Take only positions that have every capture.")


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
    left_out: dict[str, int]
    content_hash: str
    bundle_bytes: int
