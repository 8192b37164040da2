"""One column of dates and times, as people and loggers write them."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone
from typing import Literal

from app.core.errors import Refusal

DateOrder = Literal["dmy", "mdy", "ymd"]
DATE_ORDERS: dict[DateOrder, str] = {
    "dmy": "day, month, year",
    "mdy": "month, day, year",
    "ymd": "year, month, day",
}

_LONGEST_TEXT = 80
_MONTH_NAMES = (
    "january januar janvier enero janeiro gennaio januari",
    "february februar février febrero fevereiro febbraio februari",
    "march märz mrz mars marzo março maart mrt",
    "april avril abril aprile",
    "may mai mayo maio maggio mei",
    "june juni juin junio junho giugno",
    "july juli juillet julio julho luglio",
    "august août agosto augustus",
    "september septembre septiembre setembro settembre",
    "october oktober octobre octubre outubro ottobre",
    "november novembre noviembre novembro",
    "december dezember décembre diciembre dezembro dicembre",
)
_MORNING, _AFTERNOON = ("am", "fm", "上午", "午前", "오전"), ("pm", "em", "下午", "午後", "오후")
_HALF_DAY = "|".join((*_MORNING, *_AFTERNOON, r"[ap]\. ?m\.?"))
_OFFSET = r"(?P<sign>[+-])(?P<hours>\d{1,2})(?::?(?P<minutes>[0-5]\d))?"
_ZONE = re.compile(rf"(?:z|utc|gmt)|(?:utc|gmt)? ?{_OFFSET}")
_CLOCK = re.compile(
    rf"(?:(?:^|[ ,_t]|(?<=日))(?:at )?|(?P<before>{_HALF_DAY}) ?)"
    r"(?P<hour>\d{1,2})(?::|(?<= \d\d)h|(?<= \d)h)(?P<minute>[0-5]\d)"
    r"(?::(?P<second>[0-5]\d)(?:[.,](?P<fraction>\d{1,9}))?)?(?!\d)"
    rf" ?(?P<after>{_HALF_DAY})? ?(?P<zone>(?:{_ZONE.pattern})$)?"
)
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\b")
_BETWEEN_PARTS = re.compile(r"(?:(?<=\d)(?:st|nd|rd|th)\b|\bde\b|[-/., 年月日])+")
_ISO_START = re.compile(r"(?:19|20)\d\d(?:-\d\d-\d\d|\d{4})(?:$|[T ]\d\d:?\d\d)")

_Readings = dict[DateOrder, date]


def read_times(cells: Iterable[object], *, order: DateOrder | None) -> list[datetime | ValueError | None]:
    """A blank gives None, a bare date its midnight, and a time is naive unless its cell has an offset.

    A bad cell's ValueError holds the rest of a sentence that starts with the column's name.
    """
    parts = [_split(cell) for cell in cells]
    readings = {text: _readings(text) for text in dict.fromkeys(p[0] for p in parts if isinstance(p, tuple))}
    order = order or _evident_order({text: found for text, found in readings.items() if found})
    times: list[datetime | ValueError | None] = []
    for part in parts:
        if not isinstance(part, tuple):
            times.append(part)
        elif day := readings[part[0]].get(order):
            times.append(datetime.combine(day, time(), part[2]) + part[1])
        else:
            expected = f"in the order {DATE_ORDERS[order]}" if readings[part[0]] else "such as 2027-01-15"
            times.append(ValueError(f"must be a date {expected}, not “{part[0]:.40}”"))
    return times


def read_offset(text: str) -> timezone | None:
    """Reads `Z`, `UTC`, `+0530` or `GMT -08:00`."""
    found = _ZONE.fullmatch(_plain(text))
    if not found or int(found["hours"] or 0) > 14:
        return None
    span = timedelta(hours=int(found["hours"] or 0), minutes=int(found["minutes"] or 0))
    return timezone(-span if found["sign"] == "-" else span) if span else UTC


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).replace("−", "-").lower().split())


def _split(cell: object) -> datetime | tuple[str, timedelta, timezone | None] | ValueError | None:
    """Gives a finished time, or the date's text with the time of day and its offset."""
    if isinstance(cell, date):
        return cell if isinstance(cell, datetime) else datetime.combine(cell, time())
    if cell is None or not (text := str(cell).strip()):
        return None
    if _ISO_START.match(text):
        with suppress(ValueError):
            return datetime.fromisoformat(text)
    unreadable = ValueError(f"must be a date or a time such as 2027-01-15 08:30, not “{text:.40}”")
    if len(text) > _LONGEST_TEXT:
        return unreadable
    text = _plain(text)
    if not (clock := _CLOCK.search(text)):
        return text, timedelta(), None
    day = f"{text[: clock.start()]} {text[clock.end() :]}".strip(" ,")
    since_midnight = _since_midnight(clock)
    zone = read_offset(clock["zone"]) if clock["zone"] else None
    if not day or since_midnight is None or (clock["zone"] and not zone):
        return unreadable
    return day, since_midnight, zone


def _since_midnight(clock: re.Match[str]) -> timedelta | None:
    hour = int(clock["hour"])
    if half := clock["before"] or clock["after"]:
        afternoon = half in _AFTERNOON or half.startswith("p")
        if hour > (23 if afternoon else 12):
            return None
        hour = hour % 12 + 12 * afternoon
    seconds = float(f"{clock['second'] or 0}.{clock['fraction'] or 0}")
    span = timedelta(hours=hour, minutes=int(clock["minute"]), seconds=seconds)
    return span if span <= timedelta(days=1) else None


def _readings(text: str) -> _Readings:
    """The date that the text means under each order, which is the same if it shows its own order."""
    parts = [part for part in _BETWEEN_PARTS.split(_WEEKDAY.sub("", text)) if part]
    if len(parts) != 3:
        return {}
    own_order = "ymd" if (len(parts[0]) == 4 and parts[0].isdecimal()) or "年" in text else None
    if not own_order and (parts[0].isalpha() or parts[1].isalpha()):
        own_order = "mdy" if parts[0].isalpha() else "dmy"
    return {order: day for order in DATE_ORDERS if (day := _date(parts, own_order or order))}


def _date(parts: list[str], order: str) -> date | None:
    year, month, day = (parts[order.index(letter)] for letter in "ymd")
    if not (year + day).isdecimal() or len(year) not in (2, 4) or len(day) > 2:
        return None
    # As in POSIX, a year of two digits lies between 1969 and 2068.
    full_year = int(year) if len(year) == 4 else 1969 + (int(year) - 69) % 100
    with suppress(ValueError):
        if 1900 <= full_year < 2200:
            return date(full_year, _month(month), int(day))
    return None


def _month(text: str) -> int:
    named = [
        number for number, names in enumerate(_MONTH_NAMES, 1) if len(text) >= 3 and f" {text}" in f" {names}"
    ]
    return named[0] if len(named) == 1 else int(text)


def _evident_order(readings: dict[str, _Readings]) -> DateOrder:
    fitting = [order for order in DATE_ORDERS if all(order in found for found in readings.values())]
    # Read with the year first, 24/03/25 and 25/03/25 would be the same day in different years.
    if "ymd" in fitting and _years(readings.values(), "ymd") > _years(readings.values(), fitting[0]):
        fitting.remove("ymd")
    if not fitting:
        examples = (next(t for t, found in readings.items() if order not in found) for order in DATE_ORDERS)
        listed = " and ".join(f"“{text}”" for text in dict.fromkeys(examples))
        raise Refusal(
            f"The dates are not all in one order, as {listed} show. Correct them, or name the order.",
            field="date_order",
        )
    for text, found in readings.items():
        if len({found[order] for order in fitting}) > 1:
            either = " or ".join(f"{found[o].day} {found[o]:%B %Y} ({o})" for o in fitting)
            raise Refusal(f"“{text}” could be {either}. Say which order is meant.", field="date_order")
    return fitting[0]


def _years(readings: Collection[_Readings], order: DateOrder) -> int:
    return len({found[order].year for found in readings})
