"""What was recorded for the wrong fruit goes to the right one."""

from collections.abc import Sequence

from app.core.call import Call, Role
from app.core.errors import Conflict, Refusal
from app.corrections.schemas import Swap, TrialChange
from app.fruit import finding, ledger
from app.fruit.events import Event, Kind, in_force
from app.fruit.ledger import Draft
from app.fruit.models import Fruit
from app.fruit.schemas import Done
from app.fruit.steps import apply_to_all
from app.studies.access import OpenStudy, open_owner
from app.trials.models import Trial
from app.trials.service import fruit_of


def swap(call: Call, fruit_id: int, wanted: Swap) -> Done:
    """Exchanges all that the two fruit's histories hold for the given steps."""
    study, found = open_owner(call, Fruit, fruit_id, Role.TECHNICIAN)
    if unknown := set(wanted.steps) - {"registered", *study.protocol.order}:
        raise Refusal(f"There is no step “{min(unknown)}”.", field="steps")
    first, second = _lock_pair(study, found.code, wanted.other, "other")
    finding.require_version(first, wanted.version)
    histories = {one: _entries(study, one) for one in (first, second)}
    drafts: dict[Fruit, list[Draft]] = {first: [], second: []}
    for giver, taker in ((first, second), (second, first)):
        _hand_over(
            [event for event in histories[giver] if event.step in wanted.steps], drafts[giver], drafts[taker]
        )
        if (
            "registered" in wanted.steps
            and histories[giver][0].data["fields"] != histories[taker][0].data["fields"]
        ):
            sizes = {"fields": histories[giver][0].data["fields"]}
            drafts[taker].append(Draft(Kind.CORRECTED, data={"seq": 1, "data": sizes}))
    if not any(drafts.values()):
        raise Refusal("Neither fruit has anything to exchange at those steps.", field="steps")
    steps = ", ".join(study.protocol.stage_labels[step].lower() for step in wanted.steps)
    return _save(study, drafts, f"Swapped {first.code} and {second.code} at: {steps}", wanted.reason)


def change_trial(call: Call, trial_id: int, wanted: TrialChange) -> Done:
    role = Role.OPERATOR if call.actor.is_a(Role.OPERATOR) else Role.TECHNICIAN
    study, trial = open_owner(call, Trial, trial_id, role)
    if (owner := fruit_of(study, trial.id)) is None:
        raise Refusal("This trial is of no fruit.")
    if wanted.change != "move":
        [fruit] = finding.lock_where(study, Fruit.id == owner.id)
        kind = Kind.EXCLUDED if wanted.change == "exclude" else Kind.ACCEPTED
        draft = Draft(kind, _captured(study, fruit, trial.id).step, {"trial": trial.id})
        return apply_to_all(
            study, [fruit], draft, f"{kind.capitalize()} trial {trial.id} of {fruit.code}", wanted.reason
        )
    if wanted.fruit is None:
        raise Refusal("Name the fruit that the trial is really of.", field="fruit")
    giver, taker = _lock_pair(study, owner.code, wanted.fruit, "fruit")
    captured = _captured(study, giver, trial.id)
    # The squeeze that made the trial has the same time, and happened to the other fruit too.
    moved = [
        event
        for event in _entries(study, giver)
        if event.data.get("trial") == trial.id or (event.kind is Kind.SQUEEZED and event.at == captured.at)
    ]
    drafts: dict[Fruit, list[Draft]] = {giver: [], taker: []}
    _hand_over(moved, drafts[giver], drafts[taker])
    return _save(study, drafts, f"Moved trial {trial.id} from {giver.code} to {taker.code}", wanted.reason)


def _lock_pair(study: OpenStudy, code: str, other: str, field: str) -> list[Fruit]:
    pair = finding.lock_codes(study, [code, other], field=field)
    if len(pair) == 1:
        raise Refusal("Name another fruit than this one.", field=field)
    return pair


def _entries(study: OpenStudy, fruit: Fruit) -> list[Event]:
    return in_force(ledger.histories(study.call.db, [fruit.id])[fruit.id])


def _captured(study: OpenStudy, fruit: Fruit, trial_id: int) -> Event:
    for event in _entries(study, fruit):
        if event.kind is Kind.CAPTURED and event.data["trial"] == trial_id:
            return event
    raise Conflict("Someone has just moved this trial. Reload the page.")


def _hand_over(events: Sequence[Event], giver: list[Draft], taker: list[Draft]) -> None:
    giver += [Draft(Kind.VOIDED, data={"seq": event.seq}) for event in events]
    taker += [Draft(event.kind, event.step, event.data, event.at, event.protocol_version) for event in events]


def _save(study: OpenStudy, drafts: dict[Fruit, list[Draft]], summary: str, reason: str) -> Done:
    return Done(action=ledger.append(study, drafts, summary=summary, reason=reason), summary=summary)
