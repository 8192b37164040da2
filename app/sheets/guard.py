"""Keeps text as text in a CSV file, by the leading apostrophe that spreadsheets use for the same end."""

import re

from app.sheets.numbers import is_missing

_FORMULA_STARTS = ("=", "+", "-", "@", "'")
_NUMBER_LIKE = re.compile(r"[−.,]*\d[\d.,'’\seE+-]*")
# How other programs protect the zeros of 007.
_QUOTED_FORMULA = re.compile(r'="([^"]*)"')


def guarded(text: str, *, among_numbers: bool = False) -> str:
    like_number = among_numbers and text and (is_missing(text) or _NUMBER_LIKE.fullmatch(text))
    return f"'{text}" if like_number or text.startswith(_FORMULA_STARTS) else text


def unguarded(text: str) -> str:
    if text.startswith("'") and guarded(text[1:], among_numbers=True) == text:
        return text[1:]
    return quoted[1] if (quoted := _QUOTED_FORMULA.fullmatch(text)) else text
