"""The only writer of fruit and their events: replay, then store the events and the state together."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import ARRAY, Text, any_, literal, select
from sqlalchemy.orm import Session

from app.core.database import batches, run_sql
from app.core.errors import Conflict, Problem, ReasonNeeded, Refusal
from app.core.text import some_of
from app.fruit.events import Event, Kind, voided_seqs
from app.fruit.models import Fruit
from app.fruit.replay import Impossible, Underivable, replay
from app.fruit.state import Deviation, State
from app.fruit.writing import ActionWriter, Checked
from app.studies.access import OpenStudy

# A phone's clock may run a little ahead of the server's.
_CLOCK_SKEW = timedelta(minutes=1)

# By field and message, an ordered set of codes.
_CodesByCause = dict[tuple[str, str], dict[str, None]]
_HISTORIES = """
SELECT event.*, (SELECT reason FROM action WHERE id = action_id)
FROM unnest((SELECT %(ids)s::bigint[])) AS wanted,
    LATERAL (SELECT * FROM event WHERE fruit_id = wanted OFFSET 0) AS event ORDER BY fruit_id, seq
"""


@dataclass(frozen=True, slots=True)
class Draft:
    """An event to be. Without a time, it happens now."""

    kind: Kind
    step: str | None = None
    data: dict[str, Any] = field(default_factory=dict)
    at: datetime | None = None
    protocol_version: int | None = None
    """Given for an entry that moves to another fruit, which the latest version must not judge anew."""


class Created(NamedTuple):
    action_id: int
    last_row: dict[str, Any] | None


def histories(db: Session, fruit_ids: Iterable[int]) -> dict[int, list[Event]]:
    found: dict[int, list[Event]] = defaultdict(list)
    for row in run_sql(db, _HISTORIES, {"ids": sorted(set(fruit_ids))}):
        event = Event(
            Kind(row.kind),
            row.step,
            row.data,
            row.at,
            row.seq,
            row.protocol_version,
            row.reason,
            row.explains,
        )
        found[row.fruit_id].append(event)
    return found


def state_of(study: OpenStudy, fruit: Fruit) -> State:
    return replay(study.versions, histories(study.call.db, [fruit.id])[fruit.id])


def stated_time(study: OpenStudy, at: datetime | None) -> datetime | None:
    if at is None:
        return None
    if study.blind:
        # Trying out times would show when the fruit was in which hold.
        raise Refusal("While you label blind, entries are dated as you make them.", field="at")
    utc, now = study.in_utc(at), study.call.now()
    if utc > now + _CLOCK_SKEW:
        local = f"{now.astimezone(study.zone):%Y-%m-%d %H:%M} in {study.row.time_zone}"
        raise Refusal(f"That time is in the future. It is now {local}.", field="at")
    return min(utc, now)


def check(
    study: OpenStudy,
    drafts: Mapping[Fruit, Sequence[Draft]],
    reason: str | None,
    *,
    witnessed: bool = False,
    past: Mapping[int, list[Event]] | None = None,
) -> list[Checked]:
    """Refuses the lot if any fruit's drafts are impossible, or irregular without a reason.

    The fruit must be locked. The clock is read only now, so that an event which had to wait for the
    lock is dated after the one that held it. What a machine has `witnessed` is taken without a
    reason, and during a grasp. `past` is their `histories`, from a caller who has read them since the lock.
    """
    now = study.call.now()
    busy = [fruit.code for fruit in drafts if fruit.reserved_until and fruit.reserved_until > now]
    if busy and not witnessed:
        raise Conflict(f"{some_of(busy)} is being grasped. Wait until the gripper has opened.", field="fruit")
    past = past or histories(study.call.db, (fruit.id for fruit in drafts))
    checked: list[Checked] = []
    impossible: _CodesByCause = defaultdict(dict)
    irregular: _CodesByCause = defaultdict(dict)
    for fruit, planned in drafts.items():
        events = _as_events(study, planned, len(past[fruit.id]), now, reason)
        try:
            state = replay(study.versions, past[fruit.id] + events)
        except Impossible as error:
            is_hidden = study.blind and isinstance(error, Underivable)
            cause = "has values that do not fit together; check them" if is_hidden else str(error)
            impossible[error.field, cause][fruit.code] = None
            continue
        if fresh := _unexplained(fruit, past[fruit.id] + events, state):
            for deviation in fresh:
                deviation.reason = reason
                irregular["reason", _visible_message(study, deviation)][fruit.code] = None
            if events:
                events[-1] = replace(events[-1], explains=[deviation.key for deviation in fresh])
        checked.append(Checked(events, state))
    if impossible:
        raise Refusal.of(_problems(impossible, ""))
    states = {fruit: new.state for fruit, new in zip(drafts, checked, strict=True)}
    _refuse_taken_codes(study, states)
    _refuse_taken_slots(study, states)
    if irregular and not (reason or witnessed):
        raise ReasonNeeded.of(_problems(irregular, " Give a reason to keep this as a deviation."))
    return checked


def append(
    study: OpenStudy,
    drafts: Mapping[Fruit, Sequence[Draft]],
    *,
    summary: str,
    reason: str | None = None,
    witnessed: bool = False,
) -> int:
    """All or nothing, as one action, whose id it gives."""
    checked = check(study, drafts, reason, witnessed=witnessed)
    return write(study, dict(zip(drafts, checked, strict=True)), summary=summary, reason=reason)


def write(study: OpenStudy, checked: Mapping[Fruit, Checked], *, summary: str, reason: str | None) -> int:
    """Stores what `check` has allowed, as one action, whose id it gives."""
    writer = ActionWriter(study, summary, reason or None)
    for batch in batches(checked.items()):
        writer.change(batch)
    study.call.db.flush()
    for fruit in checked:
        study.call.db.expire(fruit)
    return writer.finish()


def create(study: OpenStudy, plans: Sequence[Sequence[Draft]], *, summary: str) -> Created:
    """Makes a fruit of each plan, which starts with its registration."""
    writer, now = ActionWriter(study, summary), study.call.now()
    taken: list[str] = []
    row: dict[str, Any] | None = None
    for batch in batches(_newborn(study, _as_events(study, plan, 0, now, None)) for plan in plans):
        rows = writer.add(batch)
        for new in batch:
            if (row := rows.pop(new.state.code, None)) is None:
                taken.append(new.state.code)
    if taken:
        raise _code_conflict(taken)
    return Created(writer.finish(), row)


def _newborn(study: OpenStudy, events: list[Event]) -> Checked:
    try:
        return Checked(events, replay(study.versions, events))
    except Impossible as error:
        raise Refusal(f"{events[0].data['code']} {error}.", field=error.field) from None


def _as_events(
    study: OpenStudy, drafts: Sequence[Draft], last_seq: int, now: datetime, reason: str | None
) -> list[Event]:
    version = len(study.versions)
    return [
        Event(
            draft.kind,
            draft.step,
            draft.data,
            draft.at or now,
            seq,
            draft.protocol_version or version,
            reason,
        )
        for seq, draft in enumerate(drafts, last_seq + 1)
    ]


def _unexplained(fruit: Fruit, history: Sequence[Event], state: State) -> list[Deviation]:
    """The new deviations that lack a reason. The reason of an entry that was undone does not serve again."""
    known = {deviation["key"] for deviation in fruit.deviations}
    voided = voided_seqs(history)
    lapsed = {key for event in history if event.seq in voided for key in event.explains}
    lapsed -= {key for event in history if event.seq not in voided for key in event.explains}
    return [
        deviation
        for key, deviation in state.deviations.items()
        if key not in known and (deviation.reason is None or key in lapsed)
    ]


def _refuse_taken_codes(study: OpenStudy, states: Mapping[Fruit, State]) -> None:
    """A correction gives a fruit another code, and so does undoing one."""
    if wanted := [state.code for fruit, state in states.items() if state.code != fruit.code]:
        query = select(Fruit.code).where(Fruit.study_id == study.row.id, Fruit.code.in_(wanted))
        if taken := study.call.db.scalars(query).all():
            raise _code_conflict(list(taken))


def _code_conflict(codes: list[str]) -> Conflict:
    return Conflict(f"This study already has a fruit called {some_of(codes)}.", field="code")


def _refuse_taken_slots(study: OpenStudy, states: Mapping[Fruit, State]) -> None:
    """An undo sends a fruit back to its old slot, where another may lie by now."""
    moved = {
        fruit.id: state
        for fruit, state in states.items()
        if (state.tray, state.slot) != (fruit.tray, fruit.slot)
    }
    if not moved:
        return
    trays = literal(list({state.tray for state in moved.values()}), ARRAY(Text))
    query = select(Fruit.id, Fruit.tray, Fruit.slot, Fruit.code).where(
        Fruit.study_id == study.row.id, Fruit.tray == any_(trays)
    )
    holders = {(one.tray, one.slot): one.code for one in study.call.db.execute(query) if one.id not in moved}
    for state in moved.values():
        if state.slot and (holder := holders.setdefault((state.tray, state.slot), state.code)) != state.code:
            raise Conflict(
                f"{state.code} can't go to slot {state.slot} of tray {state.tray}, where {holder} now lies. "
                "Put one of them on a tray anew.",
                field="fruit",
            )


def _visible_message(study: OpenStudy, deviation: Deviation) -> str:
    """To a blind labeller, "skipped frost" would give the group away."""
    is_safe = not study.blind or deviation.key.startswith("no_trial:")
    return deviation.message if is_safe else "is not ready for this step"


def _problems(codes_by_cause: _CodesByCause, advice: str) -> list[Problem]:
    return [
        Problem(field, f"{some_of(list(codes))}{' each' if len(codes) > 1 else ''} {cause}.{advice}")
        for (field, cause), codes in codes_by_cause.items()
    ]
