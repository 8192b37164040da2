"""The audit trail of a study, and undoing one of its actions."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import timedelta

from sqlalchemy import func, select, true

from app.accounts.models import User
from app.core.call import Call, Role
from app.core.database import has_id_in
from app.core.errors import Conflict, ReasonNeeded, Refusal
from app.core.schema import Page, Paging
from app.corrections.schemas import ActionView, Undo
from app.fruit import finding, ledger
from app.fruit.events import Event, Kind, voided_seqs
from app.fruit.ledger import Draft
from app.fruit.models import EventRow, Fruit
from app.fruit.schemas import Done
from app.studies.access import Blinded, open_owner, open_study
from app.studies.models import Action

# A fruit exists once it is registered, and a squeeze or a trial can't be taken back.
LASTING = (Kind.REGISTERED, Kind.SQUEEZED, Kind.CAPTURED)
_READINGS = (Kind.RECORDED, Kind.READ_AGAIN, Kind.PHOTOGRAPHED)
_A_SLIP_WITHIN = timedelta(minutes=15)


def trail(call: Call, slug: str, paging: Paging) -> Page[ActionView]:
    """Newest first."""
    study = open_study(call, slug)
    events = (
        select(
            func.count(EventRow.fruit_id.distinct()).label("fruit"),
            func.coalesce(func.bool_and(EventRow.kind.not_in(LASTING)), False).label("undoable"),
        )
        .where(EventRow.action_id == Action.id)
        .lateral()
    )
    query = (
        select(Action.id, Action.entered_at, Action.summary, Action.reason, User.name.label("by"), events)
        .join_from(Action, User)
        .join(events, true())
        .where(Action.study_id == study.row.id)
    )
    rows, following = paging.fetch(call.db, query, Action.id)
    return Page(items=[ActionView.model_validate(row) for row in rows], next=following)


def undo(call: Call, action_id: int, wanted: Undo) -> Done:
    study, action = open_owner(call, Action, action_id, Role.TECHNICIAN, even_blind=True)
    is_a_slip = action.user_id == call.actor.id and call.now() - action.entered_at < _A_SLIP_WITHIN
    events = call.db.scalars(select(EventRow).where(EventRow.action_id == action.id)).all()
    is_own_reading = all(event.kind in _READINGS for event in events) and is_a_slip
    if study.blind and not (events and is_own_reading):
        raise Blinded(study.row.slug)
    if not events or any(event.kind in LASTING for event in events):
        raise Refusal("That can't be undone. Withdraw the fruit, or correct the entry on the fruit's page.")
    if not (wanted.reason or is_a_slip):
        raise ReasonNeeded("Give a reason for undoing this.", field="reason")
    seqs = defaultdict(list)
    for event in events:
        seqs[event.fruit_id].append(event.seq)
    # Joined to the events, a study that is new to the planner would be read once for each of them.
    fruit = finding.lock_where(study, has_id_in(Fruit.id, seqs))
    histories = ledger.histories(call.db, seqs)
    drafts = {}
    for one in fruit:
        if standing := sorted(set(seqs[one.id]) - voided_seqs(histories[one.id])):
            drafts[one] = [Draft(Kind.VOIDED, data={"seq": seq}) for seq in standing]
    if not drafts:
        raise Conflict("That has already been undone, or its entries have gone to another fruit.")
    # Half of a swap would leave one entry with two fruit.
    is_exchange = {event.kind for event in events} > {Kind.VOIDED}
    is_redone_exchange = _voids_an_exchange(histories, seqs)
    for one in fruit:
        history, own = histories[one.id], seqs[one.id]
        is_partial = len(drafts.get(one, ())) < len(own)
        if (
            (is_partial and (is_exchange or is_redone_exchange))
            or _is_built_on(history, own, is_exchange)
            or (is_redone_exchange and _was_rewritten_after(history, max(own)))
        ):
            raise Conflict(f"That entry of {one.code} has been changed again. Undo the later change first.")
    summary = f"Undid: {action.summary}"
    return Done(action=ledger.append(study, drafts, summary=summary, reason=wanted.reason), summary=summary)


def _voids_an_exchange(histories: Mapping[int, Sequence[Event]], seqs: Mapping[int, Sequence[int]]) -> bool:
    """Whether the events undo a swap, or undo its undoing, to any depth."""
    depths, corrected = set(), set()
    for fruit_id, own in seqs.items():
        for seq in own:
            event, depth = histories[fruit_id][seq - 1], 0
            while event.kind is Kind.VOIDED:
                event, depth = histories[fruit_id][event.data["seq"] - 1], depth + 1
            if not depth:
                return False
            depths.add(depth)
            corrected |= {fruit_id} if event.kind is Kind.CORRECTED else set()
    # A swap voids some entries and adds others, or it corrects the registrations of two fruit.
    return len(depths) > 1 or len(corrected) > 1


def _was_rewritten_after(history: Sequence[Event], seq: int) -> bool:
    """Whether the entries that counted at `seq` are no longer just those."""

    def standing(events: Sequence[Event]) -> set[int]:
        bearing = (one for one in events if one.seq <= seq or one.kind is Kind.CORRECTED)
        return {one.seq for one in bearing if one.kind is not Kind.VOIDED} - voided_seqs(events)

    return standing(history) != standing(history[:seq])


def _is_built_on(history: Sequence[Event], seqs: Sequence[int], is_exchange: bool) -> bool:
    """Whether a later change holds on to a correction among `seqs`, or would be lost with a swap."""
    voided = voided_seqs(history)
    standing = [event for event in history if event.kind is Kind.CORRECTED and event.seq not in voided]
    if is_exchange and any(event.data["seq"] in seqs for event in standing):
        return True
    for own in (event for event in standing if event.seq in seqs):
        entry = own.data["seq"]
        later = (event for event in standing if event.seq > own.seq and event.data["seq"] == entry)
        if entry in voided or any(_parts_changed(own) & _parts_changed(event) for event in later):
            return True
    return False


def _parts_changed(correction: Event) -> set[str]:
    """A correction of one field restates them all."""
    return {*correction.data, *correction.data.get("data", ())} - {"seq", "data"}
