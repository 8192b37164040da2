"""The shapes that all requests and replies share."""

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from app.core.text import Id

Item = TypeVar("Item")
Row = TypeVar("Row")


class Input(BaseModel):
    # A misspelt key is refused: dropping it would lose a measurement without a word.
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Output(BaseModel):
    model_config = ConfigDict(from_attributes=True)


class Page(Output, Generic[Item]):
    items: list[Item]
    next: str | None = Field(description="The cursor of the following page; null at the end.")


class Paging(BaseModel):
    limit: int = Field(default=100, ge=1, le=10_000)
    cursor: Id | None = None

    def cut(self, rows: Sequence[Row], id_of: Callable[[Row], int]) -> tuple[Sequence[Row], str | None]:
        """Takes up to `limit + 1` rows, and gives the page with its `next`."""
        shown = rows[: self.limit]
        return shown, str(id_of(shown[-1])) if len(rows) > self.limit else None
