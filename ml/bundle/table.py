"""The per-row columns and the metadata of a bundle, and the rules that both reader and writer keep."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from ml.bundle import limits
from ml.bundle.errors import BundleError

FORMAT = 1
FIELD_PREFIX = "field_"
TABLE_KEYS = ("fruit", "label", "split", "captured_unix_s", "meta")
SPLITS = ("train", "val", "test")

Column = list[str] | list[float]

# Neither PostgreSQL nor UTF-8 can carry these.
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_FIELD_NAME = re.compile(rf"[^/\\]{{1,{limits.MAX_NAME_CHARS}}}")
# A day short of the year 10000, so that it is a date in every time zone.
_LAST_UNIX_S = 253_402_214_400


@dataclass
class Table:
    """An unknown time or number is NaN, and unknown text is "". Names in `fields` have no prefix."""

    fruit: list[str]
    label: Column
    split: list[str] | None = None
    captured_unix_s: list[float] | None = None
    fields: dict[str, Column] = field(default_factory=dict)
    meta: dict[str, Any] = field(default_factory=dict)

    def columns(self) -> dict[str, Column]:
        """By npz key."""
        columns: dict[str, Column | None] = {
            "fruit": self.fruit,
            "label": self.label,
            "split": self.split,
            "captured_unix_s": self.captured_unix_s,
            **{FIELD_PREFIX + name: values for name, values in self.fields.items()},
        }
        return {key: values for key, values in columns.items() if values is not None}


def check_table(table: Table) -> None:
    if not table.fruit:
        raise BundleError("fruit", "has no rows.")
    for name in table.fields:
        if not (_FIELD_NAME.fullmatch(name) and name.isprintable() and name.strip()):
            raise BundleError(
                "file",
                f"has a field named {name[:80]!r}; use 1 to {limits.MAX_NAME_CHARS} characters and no slash.",
            )
    for key, values in table.columns().items():
        _check_column(key, values, len(table.fruit))
    _check_required("fruit", table.fruit, limits.MAX_CODE_CHARS)
    _check_required("label", table.label, limits.MAX_LABEL_CHARS)
    if table.split is not None:
        _check_split(table.fruit, table.split)
    for row, unix_s in enumerate(table.captured_unix_s or (), 1):
        if unix_s < 0 or unix_s > _LAST_UNIX_S:
            raise BundleError("captured_unix_s", f"row {row} is {unix_s}, which is not seconds since 1970.")
    _check_json(table.meta, depth=0)


def _check_column(key: str, values: Sequence[str | float], rows: int) -> None:
    if len(values) != rows:
        raise BundleError(key, f"has {len(values)} rows, but fruit has {rows}.")
    for row, value in enumerate(values, 1):
        if isinstance(value, str) != isinstance(values[0], str):
            raise BundleError(key, f"mixes text and numbers, first in row {row}.")
        if isinstance(value, str):
            if _UNSTORABLE.search(value):
                raise BundleError(key, f"row {row} holds a NUL or half of a surrogate pair.")
        elif math.isinf(value):
            raise BundleError(key, f"row {row} is infinite.")


def _check_required(key: str, values: Sequence[str | float], max_chars: int) -> None:
    for row, value in enumerate(values, 1):
        if not value.strip() if isinstance(value, str) else math.isnan(value):
            raise BundleError(key, f"row {row} has no value.")
        if isinstance(value, str) and len(value) > max_chars:
            raise BundleError(key, f"row {row} has {len(value)} characters; the limit is {max_chars}.")


def _check_split(codes: list[str], splits: list[str]) -> None:
    first_split: dict[str, str] = {}
    for row, (code, split) in enumerate(zip(codes, splits, strict=True), 1):
        if split not in SPLITS:
            raise BundleError("split", f"row {row} is {split[:80]!r}; use train, val or test.")
        if first_split.setdefault(code, split) != split:
            raise BundleError("split", f"fruit {code!r} is in both {first_split[code]} and {split}.")


def _check_json(value: Any, *, depth: int) -> None:
    if depth > limits.MAX_META_DEPTH:
        raise BundleError("meta", f"is nested more than {limits.MAX_META_DEPTH} deep.")
    if isinstance(value, dict | list | tuple):
        for part in [*value, *value.values()] if isinstance(value, dict) else value:
            _check_json(part, depth=depth + 1)
    elif isinstance(value, str) and _UNSTORABLE.search(value):
        raise BundleError("meta", "holds a NUL or half of a surrogate pair.")
    elif isinstance(value, float) and not math.isfinite(value):
        raise BundleError("meta", "holds NaN or infinity, which JSON does not have; use null.")
    elif isinstance(value, int) and value.bit_length() > 63:
        raise BundleError("meta", "holds a whole number of more than 64 bits; write it as text.")
