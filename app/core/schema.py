"""The shapes that all requests and replies share."""

from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import Select, select, tuple_
from sqlalchemy.orm import Session

from app.core.text import Id

Item = TypeVar("Item")
Row = TypeVar("Row")


class Input(BaseModel):
    # A misspelt key is refused: dropping it would lose a measurement without a word.
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Output(BaseModel):
    model_config = ConfigDict(from_attributes=True)


class HoldsSecret(Output):
    """A reply with a token or a one-time link, which is never stored in the clear."""


class Page(Output, Generic[Item]):
    items: list[Item]
    next: str | None = Field(description="The cursor of the following page; null at the end.")


class Paging(BaseModel):
    limit: int = Field(default=100, ge=1, le=10_000)
    cursor: Id | None = Field(default=None, description="The `next` of the page before.")

    def cut(self, rows: Sequence[Row], id_of: Callable[[Row], object]) -> tuple[Sequence[Row], str | None]:
        """Takes up to `limit + 1` rows, and gives the page with its `next`."""
        shown = rows[: self.limit]
        return shown, str(id_of(shown[-1])) if len(rows) > self.limit else None

    def fetch(
        self, db: Session, query: Select[*tuple[Any, ...]], *order: Any, descending: bool = True
    ) -> tuple[Sequence[Any], str | None]:
        """`order` ends with the id. Keys before it must never change, and their rows never be deleted."""
        if self.cursor is not None:
            keys, last = order[0], self.cursor
            if len(order) > 1:
                at_cursor = select(*order).where(order[-1] == self.cursor).correlate(None)
                keys, last = tuple_(*order), at_cursor.scalar_subquery()  # type: ignore[assignment]
            query = query.where(keys < last if descending else keys > last)
        ordered = query.order_by(*(key.desc() if descending else key for key in order))
        rows = db.execute(ordered.add_columns(order[-1].label("cursor")).limit(self.limit + 1)).all()
        return self.cut(rows, lambda row: row.cursor)

    def matching(self, **columns: Any) -> list[Any]:
        """For each of these filters that was given, the condition that its column equals it."""
        return [
            column == value for name, column in columns.items() if (value := getattr(self, name)) is not None
        ]
