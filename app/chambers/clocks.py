"""Which clock a logger's times are on."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta, timezone, tzinfo
from itertools import groupby, pairwise
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from app.core.errors import Refusal
from app.sheets.dates import read_offset

# Only those with one meaning. CST, for one, is used in Chicago, Havana and Shanghai.
_HOURS_EAST = {
    **{"HST": -10, "AKST": -9, "AKDT": -8, "PDT": -7, "MST": -7, "MDT": -6, "EST": -5, "EDT": -4},
    **{"WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "SAST": 2, "JST": 9, "KST": 9},
    **{"AWST": 8, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13},
}
_LONG_NAME = re.compile(r"(?:[A-Z][\w.]* ){1,4}(?:Standard|Daylight|Summer) Time", re.IGNORECASE)
_PLACE = re.compile(r"\b(?:Africa|America|Asia|Atlantic|Australia|Europe|Indian|Pacific)/[\w/-]+")
_OFFSET = re.compile(r"(?<![a-z])(?:GMT|UTC)(?: ?[+−-] ?\d[\d:]*|(?![a-z]))|[+-]\d\d:?\d\d\b", re.IGNORECASE)
_UNSIGNED_OFFSET = re.compile(r"(?:GMT|UTC)[ ._?]*\d", re.IGNORECASE)
_ABBREVIATION = re.compile(r"\b[A-Z]{2,3}T\b")
_GIVE_OFFSET = "Give the offset of the logger's clock, such as UTC+01:00."


def read_zone(name: str) -> tzinfo:
    try:
        return read_offset(name) or ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise Refusal(
            f"“{name}” is not a time zone. Give one such as Europe/Madrid, or an offset such as UTC+01:00.",
            field="time_zone",
        ) from None


def zone_named_in(heading: str) -> tzinfo | None:
    # Windows calls a zone its "Standard Time" all year, and HOBOconnect copies that name.
    if found := _LONG_NAME.search(heading):
        from tzlocal.windows_tz import win_tz

        name = re.sub("daylight|summer", "standard", found[0].lower())
        if places := [place for known, place in win_tz.items() if known.lower() == name]:
            return ZoneInfo(places[0])
    elif found := _PLACE.search(heading) or _OFFSET.search(heading):
        # R writes both GMT-08:00 and GMT+08:00 as GMT.08.00.
        if not _UNSIGNED_OFFSET.search(heading):
            return read_zone(re.sub(r"\s", "", found[0]))
    elif names := _ABBREVIATION.findall(heading):
        if len(names) == 1 and names[0] in _HOURS_EAST:
            return timezone(timedelta(hours=_HOURS_EAST[names[0]]))
    else:
        return None
    raise Refusal(
        f"“{heading:.80}” does not settle the time zone. Give one such as America/Chicago, or an offset.",
        field="time_zone",
    )


def on_clock(times: Sequence[datetime], zone: tzinfo) -> list[datetime]:
    """Gives each naive time its offset. The order of the readings tells the two passes of an hour apart."""
    if times[0].replace(tzinfo=None) > times[-1].replace(tzinfo=None):
        return on_clock(times[::-1], zone)[::-1]

    def change(time: datetime) -> timedelta:
        if time.tzinfo:
            return timedelta()
        return _offset(time, zone, 0).utcoffset(None) - _offset(time, zone, 1).utcoffset(None)

    placed = []
    for shift, group in groupby(times, change):
        run = list(group)
        second_pass = len(run)
        if shift < timedelta():
            raise Refusal(
                f"{run[0]:%Y-%m-%d %H:%M} never happened in {zone}, so this logger does not follow "
                f"daylight saving. {_GIVE_OFFSET}",
                field="time_zone",
            )
        if shift:
            second_pass = _start_of_second_pass(run, zone)
        placed += [
            time if time.tzinfo else time.replace(tzinfo=_offset(time, zone, int(index >= second_pass)))
            for index, time in enumerate(run)
        ]
    return placed


def _offset(time: datetime, zone: tzinfo, fold: int) -> timezone:
    # Python compares two times in one ZoneInfo by their wall clocks, so each gets a fixed offset.
    return timezone(zone.utcoffset(time.replace(fold=fold)) or timedelta())


def _start_of_second_pass(run: Sequence[datetime], zone: tzinfo) -> int:
    steps = [later - earlier for earlier, later in pairwise(run)]
    if not steps or min(steps) > timedelta():
        raise Refusal(
            f"{run[0]:%Y-%m-%d %H:%M} happened twice in {zone}, but this log has that hour once. "
            + _GIVE_OFFSET,
            field="time_zone",
        )
    return steps.index(min(steps)) + 1
