"""Corrects or voids one entry of one fruit."""

from collections.abc import Sequence
from typing import Any

from app.core.call import Call, Role
from app.core.errors import NotFound, Refusal
from app.corrections.schemas import Change, Correction
from app.corrections.undoing import LASTING
from app.fruit import finding, ledger
from app.fruit.events import Event, Kind, in_force
from app.fruit.ledger import Draft
from app.fruit.models import Fruit
from app.fruit.registering import registration_fields
from app.fruit.schemas import Done
from app.fruit.steps import apply_to_all, recordable
from app.protocols.fields import Measure, inputs_of, read_values
from app.protocols.schema import step_or_raise
from app.studies.access import OpenStudy, open_owner

_DATED_BY_MACHINE = (Kind.SQUEEZED, Kind.CAPTURED)


def open_entry(call: Call, fruit_id: int, seq: int) -> tuple[OpenStudy, Fruit, Event]:
    """The entry is given as it now counts, with earlier corrections applied."""
    study, fruit = open_owner(call, Fruit, fruit_id, Role.TECHNICIAN)
    return study, fruit, _entry(study, fruit, seq)


def lock_as_seen(call: Call, fruit_id: int, change: Change) -> tuple[OpenStudy, Fruit]:
    study, _ = open_owner(call, Fruit, fruit_id, Role.TECHNICIAN)
    [fruit] = finding.lock_where(study, Fruit.id == fruit_id)
    finding.require_version(fruit, change.version)
    return study, fruit


def measures_of(study: OpenStudy, event: Event) -> Sequence[Measure]:
    if "fields" not in event.data:
        return []
    if event.kind is Kind.REGISTERED:
        return study.protocol.fields
    measures = step_or_raise(recordable(study.protocol), event.step or "").fields
    return [one for one in measures if event.kind is not Kind.SETTLED or one.key in event.data["fields"]]


def inputs_for(study: OpenStudy, fruit: Fruit, event: Event) -> list[Measure]:
    """A value that another entry gave, such as a later one, is corrected there."""
    return [
        one
        for one in inputs_of(measures_of(study, event))
        if one.key in event.data["fields"] or one.key not in fruit.fields or event.kind is Kind.READ_AGAIN
    ]


def correct(call: Call, fruit_id: int, seq: int, correction: Correction) -> Done:
    study, fruit = lock_as_seen(call, fruit_id, correction)
    event = _entry(study, fruit, seq)
    if event.kind in _DATED_BY_MACHINE:
        raise Refusal("This entry came with its trial, which can be excluded or moved, on the trial's page.")
    patch: dict[str, Any] = {}
    if (at := ledger.stated_time(study, correction.at)) and at != event.at:
        patch["at"] = at.isoformat()
    if data := {
        name: value
        for name, value in _new_data(study, event, correction).items()
        if value != event.data[name]
    }:
        patch["data"] = data
    if not patch:
        raise Refusal("Nothing was changed.")
    draft = Draft(Kind.CORRECTED, data={"seq": seq, **patch})
    return apply_to_all(study, [fruit], draft, f"Corrected entry {seq} of {fruit.code}", correction.reason)


def void(call: Call, fruit_id: int, seq: int, change: Change) -> Done:
    study, fruit = lock_as_seen(call, fruit_id, change)
    if _entry(study, fruit, seq).kind in LASTING:
        raise Refusal("A registration, a squeeze or a trial can't be struck out.")
    draft = Draft(Kind.VOIDED, data={"seq": seq})
    return apply_to_all(study, [fruit], draft, f"Struck out entry {seq} of {fruit.code}", change.reason)


def _entry(study: OpenStudy, fruit: Fruit, seq: int) -> Event:
    for event in in_force(ledger.histories(study.call.db, [fruit.id])[fruit.id]):
        if event.seq == seq:
            return event
    raise NotFound(f"{fruit.code} has no entry {seq} that still counts.")


def _new_data(study: OpenStudy, event: Event, correction: Correction) -> dict[str, Any]:
    given = correction.model_dump(include={"code", "place", "fields", "attributes"}, exclude_defaults=True)
    if foreign := given.keys() - event.data.keys():
        raise Refusal(f"This entry has no {min(foreign)} to correct.", field=min(foreign))
    if "place" in given:
        given["place"] = given["place"] or None
    if "fields" in given:
        fields = event.data["fields"] | given["fields"]
        is_registration = event.kind is Kind.REGISTERED
        given["fields"] = (
            registration_fields(study.protocol, fields)
            if is_registration
            else read_values(measures_of(study, event), fields)
        )
    if "attributes" in given:
        attributes = event.data["attributes"] | given["attributes"]
        given["attributes"] = {name: value for name, value in attributes.items() if value not in (None, "")}
    return given
