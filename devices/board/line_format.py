"""Describes the comma-separated lines that a lab's own sketch prints."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

_CELLS = 36

Column = Annotated[int, Field(ge=1, le=100)]
"""Counted from 1, the tag included."""


class Line(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    rate_hz: float = Field(ge=2, le=250)
    tag: str | None = Field(default=None, pattern=r"^[!-+\--~]{1,20}$")
    """The text of column 1."""
    cells: tuple[Column, ...] = ()
    """The 36 columns, row by row. One number stands for 36 columns that start there."""
    film: Column | None = None
    time: Column | None = None
    sequence: Column | None = None
    columns: Column | None = None
    """How many are printed, if there are more after the last one named."""

    @property
    def named(self) -> list[int]:
        return [*self.cells, *filter(None, [self.film, self.time, self.sequence])]

    @property
    def width(self) -> int:
        return self.columns or max(self.named)

    @field_validator("cells", mode="before")
    @classmethod
    def _run_from(cls, cells: object) -> object:
        return tuple(range(cells, cells + _CELLS)) if isinstance(cells, int) else cells

    @model_validator(mode="after")
    def _columns_fit(self) -> Self:
        if not (self.cells or self.film):
            raise ValueError("a line needs cells, film or both")
        if len(self.cells) not in (0, _CELLS):
            raise ValueError(f"cells needs {_CELLS} columns or just the first, not {len(self.cells)}")
        used = self.named + [1] * bool(self.tag)
        if twice := [column for column in used if used.count(column) > 1]:
            raise ValueError(f"column {twice[0]} is used twice (columns count from 1, the tag included)")
        if self.width < max(used):
            raise ValueError(f"column {max(used)} is past the line's {self.width} columns")
        return self


class LineFormat(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    lines: tuple[Line, ...]
    """One line with everything, or one for the cells and one for the film."""
    baud: int = Field(default=115200, ge=300, le=2_000_000)
    time_unit: Literal["ms", "us"] | None = None
    """Of `millis()` or `micros()`."""
    sequence_modulus: int = Field(default=2**16, ge=2, le=2**32)
    """The default suits any counter of 16 bits or more."""
    sequence_per_line: bool = False
    """Whether each kind of line has a counter of its own."""

    @model_validator(mode="after")
    def _lines_agree(self) -> Self:
        lines = self.lines
        if sum(bool(line.cells) for line in lines) != 1 or sum(bool(line.film) for line in lines) != 1:
            raise ValueError("exactly one line must have cells, and exactly one film")
        if len({(line.tag, line.width) for line in lines}) < len(lines):
            raise ValueError("the two lines look alike: give each a tag")
        if len({bool(line.time) for line in lines} | {bool(self.time_unit)}) > 1:
            raise ValueError("give time_unit and a time column in every line, or neither")
        if len({bool(line.sequence) for line in lines}) > 1:
            raise ValueError("give a sequence column in every line, or in none")
        if not self.time_unit and self.cells_line.rate_hz > self.film_line.rate_hz:
            raise ValueError("with no time column, the film's rate must be at least that of the cells")
        return self

    @property
    def cells_line(self) -> Line:
        return next(line for line in self.lines if line.cells)

    @property
    def film_line(self) -> Line:
        return next(line for line in self.lines if line.film)
