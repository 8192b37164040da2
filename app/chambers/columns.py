"""Finds a logger file's header by what it says, and the columns that matter."""

import re
import unicodedata
from dataclasses import dataclass
from typing import Literal

from app.core.errors import Refusal
from app.sheets.grid import Cell, column_letters, text_of

Unit = Literal["C", "F", "K"]
UNITS: dict[Unit, str] = {"C": "°C", "F": "°F", "K": "kelvin"}

_ROWS_SEARCHED = 100
_TIME = re.compile(r"\b(date|time|datum|zeit|uhrzeit|fecha|hora|heure|data\b|ora\b|tijd|ts\b)|时间|日期|時")
_TEMPERATURE = re.compile(r"temp|温度|溫度|celsius|fahrenheit|(°|\bdeg) ?[cf]\b|^t(air)?\d?\b")
_HUMIDITY = re.compile(r"\b(rh|rf|hr|ur)\d?\b|hum|feucht|umid|湿度|濕度|%r\.?[hf]")
_DERIVED = re.compile(
    r"dew|taupunkt|rosée|rocío|露点|bulb|\b(max|min|std|sd\b|set|abs|alarm|limit|unit|index)"
)
_UNIT = re.compile(r"(?<![a-z])(?:deg(?:rees?)? ?|o)?(?:(c)(?:elsius)?|(f)(?:ahrenheit)?|(k)(?:elvin)?)\b")
# HOBOware ends a heading with serial numbers and the user's own label, which could say anything.
_SERIALS = re.compile(r"\((lgr|sen) s/n.*")


@dataclass(frozen=True)
class Header:
    names: list[str]
    first_row: int
    """The index of the first row below it."""
    above: list[str]

    def title(self, index: int) -> str:
        return f"{column_letters(index)} ({self.names[index]:.60})"

    def time_columns(self, chosen: str | None) -> list[int]:
        """One, or a date's and a time's."""
        if chosen:
            return [self._column(letter, "time_column") for letter in chosen.split("+")]
        return [index for index in self.matching(_TIME) if index not in self.matching(_TEMPERATURE)]

    def temperature_column(self, chosen: str | None) -> int | None:
        return self._only(_TEMPERATURE, chosen, "temperature")

    def rh_column(self, chosen: str | None) -> int | None:
        return self._only(_HUMIDITY, chosen, "rh")

    def _only(self, pattern: re.Pattern[str], chosen: str | None, what: str) -> int | None:
        field = f"{what}_column"
        if chosen:
            return self._column(chosen, field)
        found = [index for index in self.matching(pattern) if not _DERIVED.search(_words(self.names[index]))]
        found = [
            index for index in found if not re.search("avg|average|mean", _words(self.names[index]))
        ] or found
        if len(found) > 1:
            listed = " or ".join(map(self.title, found))
            raise Refusal(f"The column to read could be {listed}. Give its letter.", field=field)
        return found[0] if found else None

    def matching(self, pattern: re.Pattern[str]) -> list[int]:
        return [index for index, name in enumerate(self.names) if pattern.search(_words(name))]

    def _column(self, chosen: str, field: str) -> int:
        for index, name in enumerate(self.names):
            if chosen.strip().casefold() in (column_letters(index).casefold(), name.casefold()):
                return index
        raise Refusal(f"There is no column “{chosen}”. The columns are {self.listed}.", field=field)

    @property
    def listed(self) -> str:
        return ", ".join(self.title(index) for index, name in enumerate(self.names[:30]) if name)


def find_header(rows: list[list[Cell]]) -> Header:
    """It is the fullest row of words, and one that names a time and a quantity comes first."""
    texts = [[text_of(cell) for cell in row] for row in rows[:_ROWS_SEARCHED]]
    worded = [index for index, row in enumerate(texts) if any(row) and not any(map(_is_value, row))]
    if not worded:
        raise Refusal(
            "This file has no header. Add a row such as “time, temperature (°C), RH (%)” on top.",
            field="file",
        )

    def likeness(index: int) -> tuple[bool, int]:
        header = Header(texts[index], index + 1, [])
        measured = header.matching(_TEMPERATURE) or header.matching(_HUMIDITY)
        return bool(measured and header.time_columns(None)), sum(map(bool, texts[index]))

    top = max(worded, key=likeness)
    below = top + 1
    # Some loggers give the units on a row of their own.
    while below in worded:
        below += 1
    names = [" ".join(dict.fromkeys(filter(None, column))) for column in zip(*texts[top:below], strict=True)]
    return Header(names, below, [" ".join(filter(None, row)) for row in texts[:top]])


def units_in(text: str) -> set[Unit]:
    """The degree sign is not relied on, as it arrives as `*`, `?` and `Â°` too."""
    return {list(UNITS)[(found.lastindex or 1) - 1] for found in _UNIT.finditer(_words(text))}


def _is_value(text: str) -> bool:
    return bool(re.match(r"[-+−]?\d+($|[-/.,:])", text))


def _words(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])|_", " ", unicodedata.normalize("NFKC", name))
    return _SERIALS.sub("", spaced.lower())
