import re
from datetime import datetime
from functools import cache
from typing import Annotated
from zoneinfo import available_timezones

from pydantic import AfterValidator, Field

from app.core.schema import Input, Output, Paging
from app.core.text import Code, Line
from app.protocols.schema import Protocol


@cache
def time_zones() -> list[str]:
    return sorted(available_timezones() - {"Factory", "localtime"})


def _known_zone(name: str) -> str:
    if name not in time_zones():
        raise ValueError("must be the name of a time zone, such as Asia/Shanghai")
    return name


def _fits_an_address(slug: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]*", slug):
        raise ValueError(
            "may hold only lower-case letters, digits, hyphens and underscores, as in frost-2027"
        )
    if slug in ("new", "import"):
        raise ValueError(f"“{slug}” is a word that fruitlab uses in its own addresses")
    return slug


Slug = Annotated[Code, AfterValidator(_fits_an_address)]
TimeZone = Annotated[Line, AfterValidator(_known_zone)]


class NewStudy(Input):
    slug: Slug
    name: Line
    protocol: Line | Protocol = Field(description="The key of a shipped protocol, or a whole protocol.")
    time_zone: TimeZone = "UTC"
    simulated: bool = False


class StudyFilter(Paging):
    search: Line | None = Field(default=None, description="Part of the name or the slug.")
    simulated: bool | None = None


class StudyView(Output):
    id: int
    slug: str
    name: str
    time_zone: str
    simulated: bool
    created_at: datetime


class StudyDetail(StudyView):
    protocol: Protocol
    protocol_version: int


class Membership(Input):
    name: Code
    blind: bool = False


class MemberView(Output):
    name: str
    roles: list[str]
    blind: bool
