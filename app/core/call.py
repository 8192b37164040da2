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
class Scope:
    """How much of its user's rights a token has."""

    read_only: bool = False
    studies: tuple[int, ...] | None = None
    until: datetime | None = None

    def covers(self, study_id: int) -> bool:
        return self.studies is None or study_id in self.studies

    def must_write(self) -> None:
        if self.read_only:
            raise Forbidden("This token can only read. Make one that can write, on the API tokens page.")


UNLIMITED = Scope()


@dataclass(frozen=True)
class Actor:
    id: int
    name: str
    roles: frozenset[str]
    scope: Scope = UNLIMITED

    def is_a(self, role: str) -> bool:
        """Everyone may view, and an admin may do everything."""
        return role == Role.VIEWER or role in self.roles or Role.ADMIN in self.roles

    def must_hold(self, role: Role) -> None:
        if not self.is_a(role):
            raise Forbidden(f"This needs the {role} role, which {self.name} does not have.")

    def must_be(self, role: Role) -> None:
        """For what lies outside any one study."""
        self.must_hold(role)
        if self.scope.studies is not None:
            raise Forbidden("This token is for some studies only, and this call reaches beyond them.")

    def must_be_unlimited(self) -> None:
        """For whatever hands out a new secret, which would lack the limits of the caller's own."""
        if self.scope != UNLIMITED:
            raise Forbidden("A token with limits can't make tokens or password links. Use the browser.")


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
