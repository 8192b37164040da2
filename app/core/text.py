"""The kinds of text that people give us, and small helpers for the text we give back."""

import re
import unicodedata
from typing import Annotated

from pydantic import AfterValidator, Field, StringConstraints

_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ud800-\udfff\ufffe\uffff]")


def storable(text: str) -> str:
    if _CONTROL_CHARACTER.search(text):
        raise ValueError("holds a control character")
    # A Mac and a PC spell "é" differently, and both must find the same fruit.
    return unicodedata.normalize("NFC", text)


def one_line(text: str) -> str:
    if "\n" in text or "\r" in text or "\t" in text:
        raise ValueError("must be one line, without tabs")
    return storable(text)


def printable(text: str, most: int) -> str:
    """For a name that we must take as it comes, such as a file's."""
    return unicodedata.normalize("NFC", "".join(filter(str.isprintable, text[-4 * most :])))[-most:]


Code = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=64), AfterValidator(one_line)
]
Line = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200), AfterValidator(one_line)
]
Note = Annotated[str, StringConstraints(strip_whitespace=True, max_length=2000), AfterValidator(storable)]
Id = Annotated[int, Field(ge=0, lt=2**63)]


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 or noun.endswith("fruit") else "s")


def some_of(names: list[str], most: int = 5) -> str:
    shown = ", ".join(names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"
