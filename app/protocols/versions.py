"""A study's protocol is never edited in place: an amendment adds a version."""

from datetime import datetime

from pydantic import Field
from sqlalchemy import exists, select

from app.accounts.models import User
from app.core.call import Call, Role
from app.core.errors import Conflict, NotFound, Refusal
from app.core.schema import Input, Output
from app.core.text import Note
from app.fruit import finding, ledger
from app.fruit.models import Fruit
from app.protocols import library
from app.protocols.changes import changes
from app.protocols.schema import Protocol
from app.protocols.usage import harms, in_use, usage_of
from app.studies.access import OpenStudy, open_study
from app.studies.models import Action

_AMENDED = "Amended the protocol to version "


class Amendment(Input):
    version: int = Field(description="The version that was edited. It must still be the latest.")
    protocol: Protocol
    reason: Note = Field(default="", description="Needed once the study has fruit.")


class Version(Output):
    version: int
    protocol: Protocol
    since: datetime
    by: str | None = None
    reason: str | None = None
    changes: list[str] = Field(default=[], description="Against the version before it.")


def open_to_amend(call: Call, slug: str) -> OpenStudy:
    # Not opened as a writer: two amendments that each held the writers' lock would wait for each other.
    study = open_study(call, slug)
    call.actor.must_hold(Role.RESEARCHER)
    return study


def has_fruit(study: OpenStudy) -> bool:
    return bool(study.call.db.scalar(select(exists().where(Fruit.study_id == study.row.id))))


def require_latest(study: OpenStudy, version: int) -> None:
    if version != len(study.versions):
        raise Conflict(
            f"The protocol was amended while you were editing version {version}, and is now at version "
            f"{len(study.versions)}. Nothing was saved: make your changes again on that version.",
            field="version",
        )


def require_unused(study: OpenStudy, removed: set[tuple[str, str]], field: str) -> None:
    """Saving would refuse it too, but by then the editor would have lost the row."""
    if labels := [label for key, label in in_use(study.protocol, usage_of(study)).items() if key in removed]:
        raise Refusal(f"{labels[0]} can't be removed, because recorded data rests on it.", field=field)


def amend(call: Call, slug: str, amendment: Amendment) -> Version:
    """A protocol that is the same as the latest adds no version."""
    study = open_to_amend(call, slug)
    call.db.refresh(study.row, with_for_update=True)
    require_latest(study, amendment.version)
    old, new = study.protocol, amendment.protocol
    if new != old:
        if problems := harms(old, new, usage_of(study)):
            raise Refusal.of(problems)
        if not amendment.reason and has_fruit(study):
            raise Refusal("The study has begun, so give a reason for the amendment.", field="reason")
        study.row.protocol_hashes = [*study.row.protocol_hashes, library.store(call.db, new)]
        amended = OpenStudy(call, study.row)
        # A fruit's row holds its next step, due times and derived values, which follow the latest version.
        restated = finding.lock_where(amended) if (new.steps, new.derived) != (old.steps, old.derived) else []
        ledger.append(
            amended,
            {fruit: [] for fruit in restated},
            summary=f"{_AMENDED}{len(amended.versions)}. {'. '.join(changes(old, new))}",
            reason=amendment.reason,
            witnessed=True,
        )
    return list_versions(call, slug)[-1]


def list_versions(call: Call, slug: str) -> list[Version]:
    """Oldest first. A reason may name a fruit's group, so a blind labeller is not shown it."""
    study = open_study(call, slug, even_blind=True)
    logged = (
        select(Action, User.name)
        .join(User)
        .where(Action.study_id == study.row.id, Action.summary.startswith(_AMENDED))
        .order_by(Action.id)
    )
    found = [Version(version=1, protocol=study.versions[0], since=study.row.created_at)]
    for protocol, (action, name) in zip(study.versions[1:], call.db.execute(logged), strict=False):
        found.append(
            Version(
                version=len(found) + 1,
                protocol=protocol,
                since=action.entered_at,
                by=name,
                reason=None if study.blind else action.reason,
                changes=changes(found[-1].protocol, protocol),
            )
        )
    return found


def pick(versions: list[Version], number: int | None) -> Version:
    """Without a number, the latest."""
    if number is not None and not 1 <= number <= len(versions):
        raise NotFound(f"There is no version {number}. The latest is {len(versions)}.", field="version")
    return versions[-1 if number is None else number - 1]
