"""Reads a bundle's table from its small arrays."""

import json
import sys
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ml.bundle import limits
from ml.bundle.archive import Member
from ml.bundle.errors import BundleError
from ml.bundle.table import FIELD_PREFIX, FORMAT, Column, Table, check_table

_KINDS = {
    "fruit": ("USiu", "text or whole numbers"),
    "split": ("US", "text"),
    "captured_unix_s": ("iuf", "numbers"),
}
_LARGEST_EXACT_FLOAT = 2**53
_VALUES_AT_A_TIME = 4096


def check_column_headers(members: Mapping[str, Member], *, needs_label: bool) -> int:
    """Returns the number of rows."""
    for key in ("fruit", "label") if needs_label else ("fruit",):
        if key not in members:
            raise BundleError(key, "is missing. A bundle needs fruit and label, with one value per row.")
    rows = members["fruit"].size
    if rows > limits.MAX_ROWS:
        raise BundleError("fruit", f"has {rows:,} rows; the limit is {limits.MAX_ROWS:,}.")
    if sum(key.startswith(FIELD_PREFIX) for key in members) > limits.MAX_FIELDS:
        raise BundleError("file", f"has more than {limits.MAX_FIELDS} fields.")
    table_bytes = 0
    for key, member in members.items():
        if key == "meta":
            member.require("US", "JSON text", (), (1,))
        else:
            member.require(*_KINDS.get(key, ("USbiuf", "text or numbers")), (rows,))
        chars = member.dtype.itemsize // (4 if member.dtype.kind == "U" else 1)
        max_chars = limits.MAX_META_CHARS if key == "meta" else limits.MAX_TEXT_CHARS
        if chars > max_chars:
            raise BundleError(key, f"is {chars:,} characters wide; the limit is {max_chars:,}.")
        table_bytes += member.size * max(member.dtype.itemsize, limits.MIN_CELL_BYTES)
        if table_bytes > limits.MAX_TABLE_BYTES:
            raise BundleError(
                key, f"takes the columns past {limits.MAX_TABLE_BYTES // limits.MIB} MiB in all."
            )
    return rows


def read_table(members: Mapping[str, Member], *, is_ours: bool) -> Table:
    # First, because a newer format may have other rules for the rest.
    meta = _meta(members["meta"]) if "meta" in members else {}
    label, split, captured = members.get("label"), members.get("split"), members.get("captured_unix_s")
    table = Table(
        fruit=_texts(members["fruit"]),
        label=[] if label is None else _numbers(label) if label.dtype.kind == "f" else _texts(label),
        split=_texts(split) if split else None,
        captured_unix_s=_numbers(captured) if captured else None,
        fields={
            key.removeprefix(FIELD_PREFIX): _field(member)
            for key, member in members.items()
            if key.startswith(FIELD_PREFIX)
        },
        meta=meta,
    )
    if not is_ours:
        check_table(table if label else replace(table, label=table.fruit))
    return table


def _field(member: Member) -> Column:
    if member.dtype.kind in "US":
        return _texts(member)
    # Whole numbers that a float would round are serial numbers or the like.
    if member.dtype.kind in "iu" and max(map(abs, member.read().tolist())) > _LARGEST_EXACT_FLOAT:
        return _texts(member)
    return _numbers(member)


def _numbers(member: Member) -> list[float]:
    return _listed(member.read(), float)


def _texts(member: Member) -> list[str]:
    values: NDArray[Any] = member.read()
    if values.dtype.kind == "U" and values.view(np.uint32).max() > sys.maxunicode:
        raise BundleError(member.key, "holds text that is not Unicode.")
    try:
        return _listed(values, bytes.decode if values.dtype.kind == "S" else str)
    except UnicodeDecodeError as error:
        raise BundleError(member.key, "holds bytes that are not UTF-8 text.") from error


def _listed(values: NDArray[Any], convert: Callable[[Any], Any]) -> list[Any]:
    """Equal values share one object, as most columns have few."""
    converted: dict[Any, Any] = {}
    return [
        converted[value] if value in converted else converted.setdefault(value, convert(value))
        for start in range(0, len(values), _VALUES_AT_A_TIME)
        for value in values[start : start + _VALUES_AT_A_TIME].tolist()
    ]


def _meta(member: Member) -> dict[str, Any]:
    [text] = _texts(member)
    try:
        meta = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise BundleError("meta", f"is not JSON ({error}).") from error
    if not isinstance(meta, dict):
        raise BundleError("meta", "must be a JSON object.")
    version = meta.get("format", FORMAT)
    if type(version) is not int or version < 1:
        raise BundleError("meta", "must give its format as a whole number from 1 up.")
    if version > FORMAT:
        raise BundleError("meta", f"says format {version}, but this program reads {FORMAT}: upgrade it.")
    return meta
