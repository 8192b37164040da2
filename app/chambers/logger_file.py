"""Reads the export of a HOBO or any other logger that writes a row per reading."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, time, tzinfo
from typing import Self

from pydantic import Field

from app.chambers import clocks
from app.chambers.columns import UNITS, Header, Unit, find_header, units_in
from app.core.errors import Problem, Refusal
from app.core.schema import Input
from app.core.text import Line
from app.sheets import numbers
from app.sheets.dates import DateOrder, read_times
from app.sheets.grid import Cell, read_grid, text_of

_HOBO_FAULTS = (-888.88, -888.9)
_POSSIBLE_C, _POSSIBLE_RH_PCT = (-200, 200), (0, 110)
_UNIT_AFTER_NUMBER = re.compile(r"(?<=\d)\s*([°º]? ?[CFK]|[℃℉°]|% ?(?:RH)?)$", re.IGNORECASE)
# Seconds since 1970, from 2001 to 2033, as home-made loggers write them.
_UNIX_TIME = re.compile(r"1\d{9}(\.\d+)?")
_MOST_PROBLEMS = 100

_Rows = dict[int, list[Cell]]
"""By their number in the file."""


class LogOptions(Input):
    """Each answers a question that a file may leave open."""

    date_order: DateOrder | None = Field(default=None, description="The order of day, month and year.")
    time_zone: Line | None = Field(
        default=None, description="The logger's clock, as Europe/Madrid or UTC+01:00. Overrules the header."
    )
    unit: Unit | None = Field(default=None, description="The unit of the temperatures.")
    decimal: numbers.Mark | None = Field(default=None, description="The decimal mark.")
    time_column: Line | None = Field(default=None, description="A letter, or B+C for a date and a time.")
    temperature_column: Line | None = Field(default=None, description="The temperature's column letter.")
    rh_column: Line | None = Field(default=None, description="The humidity's column letter.")
    encoding: Line | None = Field(default=None, description="The encoding of a text file.")
    sheet: Line | None = Field(default=None, description="The name of a workbook's sheet.")


@dataclass(frozen=True)
class Log:
    times: list[datetime]
    temperature_c: list[float | None]
    rh_pct: list[float | None]
    understood: dict[str, str]
    """How the file was read, in words."""

    def on_clock(self, zone: tzinfo) -> Self:
        """Times that already have an offset keep it."""
        if all(moment.tzinfo for moment in self.times):
            return self
        understood = self.understood | {"Clock": str(zone)}
        return replace(self, times=clocks.on_clock(self.times, zone), understood=understood)

    def as_rows(self) -> list[dict[str, str | float | None]]:
        return [
            {"time": moment.isoformat(), "temperature_c": celsius, "rh_pct": rh}
            for moment, celsius, rh in zip(self.times, self.temperature_c, self.rh_pct, strict=True)
        ]


def read_log(data: bytes, options: LogOptions) -> Log:
    grid = read_grid(data, encoding=options.encoding, sheet=options.sheet)
    header = find_header(grid.rows)
    when = header.time_columns(options.time_column)
    temperature = header.temperature_column(options.temperature_column)
    rh = header.rh_column(options.rh_column)
    measured = [index for index in (temperature, rh) if index is not None]
    if not when or not measured:
        missing = "temperature" if when else "time"
        raise Refusal(
            f"No column is called {missing}. Give its letter: {header.listed}.", field=f"{missing}_column"
        )
    rows = _rows_with_readings(grid.rows, header, when, measured)
    if not options.time_column:
        when = _clock_columns(header, rows, when)
    times = read_times((_time_cell(_joined(row, when)) for row in rows.values()), order=options.date_order)
    problems = [
        Problem(header.title(when[0]), f"The time {found or 'is missing'}.", number)
        for number, found in zip(rows, times, strict=True)
        if not isinstance(found, datetime)
    ]
    understood = {"Time": " and ".join(map(header.title, when))}
    columns: list[list[float | None]] = []
    for name, index in (("Temperature", temperature), ("Humidity", rh)):
        if index is None:
            columns.append([None] * len(rows))
            continue
        cells = [row[index] for row in rows.values()]
        unit = (options.unit or _unit(header, index, cells)) if name == "Temperature" else None
        understood[name] = header.title(index) + (f", read as {UNITS[unit]}" if unit else "")
        read = [_reading(found, unit) for found in _numbers(cells, options.decimal)]
        columns.append([None if isinstance(found, ValueError) else found for found in read])
        problems += [
            Problem(header.title(index), f"{name} {found}.", number)
            for number, found in zip(rows, read, strict=True)
            if isinstance(found, ValueError)
        ]
    if problems:
        raise Refusal.of(sorted(problems, key=lambda problem: problem.row or 0)[:_MOST_PROBLEMS])
    kept = [
        (moment, celsius, humidity)
        for moment, celsius, humidity in zip(times, *columns, strict=True)
        if isinstance(moment, datetime) and (celsius, humidity) != (None, None)
    ]
    if not kept:
        raise Refusal("This file holds no readings.", field="file")
    log = Log([row[0] for row in kept], [row[1] for row in kept], [row[2] for row in kept], understood)
    if len(set(log.times)) < len(log.times) and all(moment.time() == time() for moment in log.times):
        raise Refusal(
            f"These dates have no time of day. Give both letters, as in B+C: {header.listed}.",
            field="time_column",
        )
    zone = clocks.read_zone(options.time_zone) if options.time_zone else _stated_zone(header, when)
    return log.on_clock(zone) if zone else log


def _rows_with_readings(
    rows: list[list[Cell]], header: Header, when: list[int], measured: list[int]
) -> _Rows:
    """Leaves out events such as "Coupler attached", repeats of the header, and a summary at the foot."""
    heading = rows[header.first_row - 1]
    kept = {
        number: row
        for number, row in enumerate(rows[header.first_row :], header.first_row + 1)
        if row != heading and not all(numbers.is_missing(row[index]) for index in measured)
    }
    for number, row in reversed(list(kept.items())):
        is_named = any(text_of(cell)[:1].isalpha() for cell in row[: when[0] + 1])
        if not is_named or re.search(r"\d", _joined(row, when)):
            break
        del kept[number]
    if not kept:
        raise Refusal("This file holds no readings.", field="file")
    return kept


def _clock_columns(header: Header, rows: _Rows, named: list[int]) -> list[int]:
    """Of the columns named like a time: the one with whole times, or those with a date and a time of day."""
    first = next(iter(rows.values()))
    dated = [index for index in named if re.search(r"\d([-/. 年]+\w+){2}|\d{8}", text_of(first[index]))]
    timed = [index for index in named if re.search(r"\d:\d\d", str(first[index]))]
    of_day = [index for index in timed if re.match(r"\D{0,3}\d\d?:[^-/]*$", str(first[index]))]
    dated = [index for index in dated if index not in of_day]
    days = dated or [index for index in named if index not in of_day]
    if len(days) == 1 and len(of_day) == 1 and ":" not in text_of(first[days[0]]):
        return [days[0], of_day[0]]
    found = [index for index in dated if index in timed] or dated or named
    if len(found) > 1:
        listed = " or ".join(map(header.title, found))
        raise Refusal(f"The time could be in column {listed}. Give its letter.", field="time_column")
    return found


def _joined(row: list[Cell], columns: list[int]) -> str:
    return " ".join(text_of(row[index]) for index in columns)


def _time_cell(text: str) -> str | datetime:
    return datetime.fromtimestamp(float(text), UTC) if _UNIX_TIME.fullmatch(text) else text


def _unit(header: Header, index: int, cells: Sequence[Cell]) -> Unit:
    after_numbers = {found[1] for cell in cells if (found := _UNIT_AFTER_NUMBER.search(text_of(cell)))}
    units = units_in(" ".join([*after_numbers, header.names[index]])) or units_in(
        " ".join(line for line in header.above if "unit" in line.lower())
    )
    if len(units) != 1:
        raise Refusal(f"Column {header.title(index)} could be in °C or °F. Say which.", field="unit")
    return units.pop()


def _numbers(cells: Sequence[Cell], decimal: numbers.Mark | None) -> list[float | ValueError | None]:
    bare = [_UNIT_AFTER_NUMBER.sub("", cell) if isinstance(cell, str) else cell for cell in cells]
    # No temperature or humidity runs into the thousands, so the mark in 31,440 is a decimal one.
    return numbers.read_column(bare, decimal, hint="," if any("," in str(cell) for cell in bare) else ".")


def _reading(found: float | ValueError | None, unit: Unit | None) -> float | ValueError | None:
    """Without a unit, it is a humidity."""
    if found is None or isinstance(found, ValueError):
        return found
    if found in _HOBO_FAULTS:
        return None
    value = (found - 32) / 1.8 if unit == "F" else found - 273.15 if unit == "K" else found
    least, most = _POSSIBLE_C if unit else _POSSIBLE_RH_PCT
    if not least <= value <= most:
        return ValueError(f"can't be {found:g}. If that marks a fault of the sensor, empty the cell")
    return round(value, 6)


def _stated_zone(header: Header, when: list[int]) -> tzinfo | None:
    above = [line for line in header.above if re.search("time ?zone|zeitzone|时区", line, re.IGNORECASE)]
    headings = [header.names[index] for index in when] + above
    return next(filter(None, map(clocks.zone_named_in, headings)), None)
