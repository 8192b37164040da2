"""Reads an instrument's file into signals. It needs no database."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from numpy.typing import NDArray
from pydantic import Field

from app.core.schema import Input
from app.core.text import Code
from app.sheets.numbers import Mark
from ml.signals import Signal

FileKind = Literal["photo", "spectrum", "thermal", "series"]


class FileOptions(Input):
    """The answers to what a file leaves open. A refusal that asks names one of these as its field."""

    encoding: Code | None = None
    sheet: Code | None = None
    decimal: Mark | None = None
    rate_hz: float | None = Field(default=None, gt=0)


@dataclass(frozen=True, eq=False)
class Reading:
    signal: Signal
    taken_at: datetime | None = None
    facts: dict[str, Any] = field(default_factory=dict)
    dark: NDArray[Any] | None = None
    white: NDArray[Any] | None = None
    is_reference: Literal["dark", "white"] | None = None
    code: str | None = None
    position: int | str | None = None
    values: dict[str, Any] = field(default_factory=dict)


def read_file(data: bytes, kind: FileKind, *, options: FileOptions | None = None) -> list[Reading]:
    raise NotImplementedError


def kind_of(name: str, data: bytes, among: Sequence[FileKind]) -> FileKind:
    raise NotImplementedError
