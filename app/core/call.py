"""Who is calling, in which transaction, and at what time."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum

from sqlalchemy.orm import Session

from app.core.errors import Forbidden

Clock = Callable[[], datetime]


def system_clock() -> datetime:
    return datetime.now(UTC)


class Role(StrEnum):
    VIEWER = "viewer"
    TECHNICIAN = "technician"
    OPERATOR = "operator"
    RESEARCHER = "researcher"
    ADMIN = "admin"


@dataclass(frozen=True)
class Actor:
    id: int
    name: str
    roles: frozenset[str]

    def is_a(self, role: str) -> bool:
        """Everyone may view, and an admin may do everything."""
        return role == Role.VIEWER or role in self.roles or Role.ADMIN in self.roles

    def must_be(self, role: Role) -> None:
        if not self.is_a(role):
            raise Forbidden(f"This needs the {role} role, which {self.name} does not have.")


@dataclass(frozen=True)
class Work:
    """One transaction. Whoever opened it commits it; services never do."""

    db: Session
    now: Clock


@dataclass(frozen=True)
class Call(Work):
    actor: Actor


@dataclass(frozen=True)
class StationCall(Work):
    station_id: int
