"""The one door to a study. It knows roles, membership, a token's scope and blinding."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, TypeVar
from zoneinfo import ZoneInfo

from sqlalchemy import bindparam, select

from app.core.call import Call, Role
from app.core.database import run_sql
from app.core.errors import Forbidden, NotFound, Refusal
from app.protocols import library
from app.protocols.schema import Protocol
from app.studies.models import InStudy, Member, Study

Owned = TypeVar("Owned", bound=InStudy)

_WITH_MEMBERSHIP = select(Study, Member.blind).outerjoin(
    Member, (Member.study_id == Study.id) & (Member.user_id == bindparam("user"))
)
_FIND = {
    str: _WITH_MEMBERSHIP.where(Study.slug == bindparam("study")),
    int: _WITH_MEMBERSHIP.where(Study.id == bindparam("study")),
}
# Writers share this lock, and an amendment of the protocol waits for them.
_FIND_TO_WRITE = {
    kind: query.with_for_update(of=Study, read=True, key_share=True) for kind, query in _FIND.items()
}
LOG_ACTION = """
INSERT INTO action (study_id, user_id, entered_at, summary, reason)
SELECT %(study_id)s, %(user_id)s, %(entered_at)s, %(summary)s, %(reason)s
"""


class Blinded(Forbidden):
    def __init__(self, slug: str) -> None:
        super().__init__("You are labelling this study blind, so only its labelling is open to you.")
        self.slug = slug


@dataclass(frozen=True)
class OpenStudy:
    """A study that the caller has been let into."""

    call: Call
    row: Study
    blind: bool = False

    @cached_property
    def versions(self) -> list[Protocol]:
        return [library.load(self.call.db, sha256) for sha256 in self.row.protocol_hashes]

    @property
    def protocol(self) -> Protocol:
        return self.versions[-1]

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.row.time_zone)

    @property
    def url(self) -> str:
        return f"/studies/{self.row.slug}"

    def in_utc(self, stated: datetime, field: str = "at") -> datetime:
        """A time without an offset is on the study's wall clock."""
        if not 1970 < stated.year < 9000:
            raise Refusal(f"The year {stated.year} can't be right.", field=field)
        if stated.tzinfo is not None:
            return stated.astimezone(UTC)
        first, second = (stated.replace(tzinfo=self.zone, fold=fold) for fold in (0, 1))
        if first.utcoffset() == second.utcoffset():
            return first.astimezone(UTC)
        clocks = f"The clocks changed in {self.row.time_zone}, so {stated:%Y-%m-%d %H:%M}"
        if first.timestamp() > second.timestamp():
            raise Refusal(f"{clocks} never happened.", field=field)
        either = " or ".join(time.isoformat(" ", "minutes") for time in (first, second))
        raise Refusal(f"{clocks} happened twice. Type {either}.", field=field)

    def log(self, summary: str, reason: str | None = None) -> int:
        """Adds a line to the audit trail, and gives the action's id."""
        [logged] = run_sql(self.call.db, f"{LOG_ACTION} RETURNING id", self.action(summary, reason))
        return int(logged.id)

    def action(self, summary: str, reason: str | None) -> dict[str, object]:
        """The parameters of `LOG_ACTION`."""
        return {
            "study_id": self.row.id,
            "user_id": self.call.actor.id,
            "entered_at": self.call.now(),
            "summary": summary,
            "reason": reason,
        }


def open_study(
    call: Call, slug_or_id: str | int, role: Role = Role.VIEWER, *, even_blind: bool = False
) -> OpenStudy:
    """A blind labeller is turned away unless the service says that it hides what they may not see."""
    found = _find(call, slug_or_id, to_write=role is not Role.VIEWER)
    is_let_in = found is not None and (found.blind is not None or call.actor.is_a(Role.ADMIN))
    if found is None or not is_let_in or not call.actor.scope.covers(found.Study.id):
        beyond = ", or this token is not for it" * (call.actor.scope.studies is not None)
        raise NotFound(f"There is no such study, or you are not a member of it{beyond}.")
    call.actor.must_hold(role)
    if role is not Role.VIEWER:
        call.actor.scope.must_write()
    if found.blind and not even_blind:
        raise Blinded(found.Study.slug)
    opened_by(call)[found.Study.id] = bool(found.blind)
    return OpenStudy(call, found.Study, bool(found.blind))


def _find(call: Call, slug_or_id: str | int, *, to_write: bool) -> Any:
    """Each part of a page opens the study anew. One look serves them all, unless the call may change it."""
    db, asked = call.db, {"study": slug_or_id, "user": call.actor.id}
    if to_write:
        db.info["has opened to write"] = True
        return db.execute(_FIND_TO_WRITE[type(slug_or_id)], asked).first()
    seen = {} if db.info.get("has opened to write") else db.info.setdefault("studies seen", {})
    if (found := seen.get((db.get_transaction(), *asked.values()))) is None:
        found = db.execute(_FIND[type(slug_or_id)], asked).first()
        seen[db.get_transaction(), *asked.values()] = found
    return found


def opened_by(call: Call) -> dict[int, bool]:
    """The id of each study that this call has opened so far, and whether it did so blind."""
    opened: dict[int, bool] = call.db.info.setdefault("opened studies", {})
    return opened


def open_owner(
    call: Call, model: type[Owned], row_id: object, role: Role = Role.VIEWER, *, even_blind: bool = False
) -> tuple[OpenStudy, Owned]:
    """Finds a fruit, trial, dataset or run by its id, and opens the study that it belongs to."""
    row = call.db.get(model, row_id)
    if row is not None:
        with suppress(NotFound):
            return open_study(call, row.study_id, role, even_blind=even_blind), row
    raise NotFound(f"There is no such {model.__tablename__.replace('_', ' ')} in any study of yours.")
