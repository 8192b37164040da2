"""Describes the comma-separated lines that a lab's own sketch prints."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator, model_validator

_CELLS = 36
_JAWS = 2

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
    haptic: tuple[Column, ...] = ()
    """A column for each jaw. One number stands for two columns that start there."""
    time: Column | None = None
    sequence: Column | None = None
    columns: Column | None = None
    """How many are printed, if there are more after the last one named."""

    @property
    def streams(self) -> dict[str, tuple[int, ...]]:
        """The columns of each stream that it holds."""
        film = (self.film,) if self.film else ()
        columns = {"vibration": film, "haptic": self.haptic, "pressure": self.cells}
        return {name: named for name, named in columns.items() if named}

    @property
    def named(self) -> list[int]:
        return [*self.cells, *self.haptic, *filter(None, [self.film, self.time, self.sequence])]

    @property
    def width(self) -> int:
        return self.columns or max(self.named)

    @field_validator("cells", "haptic", mode="before")
    @classmethod
    def _run_from(cls, first: object, info: ValidationInfo) -> object:
        count = _CELLS if info.field_name == "cells" else _JAWS
        return tuple(range(first, first + count)) if isinstance(first, int) else first

    @model_validator(mode="after")
    def _columns_fit(self) -> Self:
        if not self.streams:
            raise ValueError("a line needs cells, film or haptic")
        for key, columns, count in (("cells", self.cells, _CELLS), ("haptic", self.haptic, _JAWS)):
            if len(columns) not in (0, count):
                raise ValueError(f"{key} needs {count} columns or just the first, not {len(columns)}")
        used = self.named + [1] * bool(self.tag)
        if twice := [column for column in used if used.count(column) > 1]:
            raise ValueError(f"column {twice[0]} is used twice (columns count from 1, the tag included)")
        if self.width < max(used):
            raise ValueError(f"column {max(used)} is past the line's {self.width} columns")
        return self


class LineFormat(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    lines: tuple[Line, ...]
    """One line with everything, or up to one for each of the cells, the film and the haptic films."""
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
        names = sorted(name for line in lines for name in line.streams)
        if names not in (["pressure", "vibration"], ["haptic"], ["haptic", "pressure", "vibration"]):
            raise ValueError(
                "the lines must have cells once and exactly one film, or haptic once, or all three"
            )
        if len({(line.tag, line.width) for line in lines}) < len(lines):
            raise ValueError("two lines look alike: give each a tag")
        if len({bool(line.time) for line in lines} | {bool(self.time_unit)}) > 1:
            raise ValueError("give time_unit and a time column in every line, or neither")
        if len({bool(line.sequence) for line in lines}) > 1:
            raise ValueError("give a sequence column in every line, or in none")
        if not self.time_unit and max(self.rates_hz.values()) > self.clock_line.rate_hz:
            raise ValueError("with no time column, the film's rate must be at least that of the other lines")
        return self

    @property
    def rates_hz(self) -> dict[str, float]:
        return dict(sorted((name, line.rate_hz) for line in self.lines for name in line.streams))

    @property
    def clock_line(self) -> Line:
        """With no time column, counting these lines tells the time."""
        return next((line for line in self.lines if line.film), self.lines[0])
