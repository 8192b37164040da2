"""A fruit's events as people read them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import select

from app.accounts.models import User
from app.fruit import ledger
from app.fruit.events import Event, Kind, voided_seqs
from app.fruit.models import EventRow, Fruit
from app.fruit.schemas import EventView
from app.protocols.fields import show_value
from app.protocols.schema import Protocol
from app.studies.access import OpenStudy
from app.studies.models import Action


def timeline(study: OpenStudy, fruit: Fruit) -> list[EventView]:
    """Every event as it was entered, in the order of entry."""
    return timelines(study, [fruit.id])[fruit.id]


def timelines(study: OpenStudy, fruit_ids: Sequence[int]) -> dict[int, list[EventView]]:
    histories, entries = ledger.histories(study.call.db, fruit_ids), defaultdict(list)
    for entry in study.call.db.execute(
        select(EventRow.fruit_id, Action.id, Action.entered_at, User.name)
        .select_from(EventRow)
        .join(Action)
        .join(User)
        .where(EventRow.fruit_id.in_(fruit_ids))
        .order_by(EventRow.seq)
    ):
        entries[entry.fruit_id].append(entry)
    return {one: _views(study, histories[one], entries[one]) for one in fruit_ids}


def _views(study: OpenStudy, history: Sequence[Event], entries: Sequence[Any]) -> list[EventView]:
    voided = voided_seqs(history)
    return [
        EventView(
            **{name: getattr(event, name) for name in ("seq", "kind", "step", "at", "reason", "data")},
            action=entry.id,
            entered_at=entry.entered_at,
            by=entry.name,
            protocol_version=event.protocol_version,
            in_force=event.seq not in voided,
            description=describe(study, event),
        )
        for event, entry in zip(history, entries, strict=False)
    ]


def describe(study: OpenStudy, event: Event) -> str:
    protocol, data = study.versions[event.protocol_version - 1], event.data
    step = protocol.stage_labels.get(event.step or "", "")
    match event.kind:
        case Kind.REGISTERED:
            return f"Registered as {_details(protocol, data)}"
        case Kind.ASSIGNED | Kind.PLACED:
            return f"{event.kind.capitalize()}: {_details(protocol, data) or 'nowhere'}"
        case Kind.ENTERED:
            return f"Into {step.lower()}" + (f", at {data['place']}" if data.get("place") else "")
        case Kind.LEFT:
            return f"Out of {step.lower()}"
        case Kind.RECORDED | Kind.READ_AGAIN:
            which = step if event.kind is Kind.RECORDED else f"{step}, second reading"
            return f"{which}{' (blind)' if data['blind'] else ''}: {_details(protocol, data)}"
        case Kind.SETTLED:
            return f"The two readings were settled: {_details(protocol, data)}"
        case Kind.PHOTOGRAPHED:
            return "Photographed"
        case Kind.SQUEEZED:
            return "Squeezed by the gripper"
        case Kind.CAPTURED:
            where = f", position {data['position']}" if protocol.has_positions else ""
            return f"{step}{where}: trial {data['trial']} stored" + (
                "" if data["good"] else ", but it failed a check"
            )
        case Kind.EXCLUDED | Kind.ACCEPTED:
            return f"Trial {data['trial']} {event.kind}"
        case Kind.FLAGGED:
            return f"Deviation: {data['message']}"
        case Kind.CORRECTED:
            changes = [_details(study.protocol, data.get("data", {}), with_attributes=True)]
            if "at" in data:
                changes.append(
                    f"time {datetime.fromisoformat(data['at']).astimezone(study.zone):%Y-%m-%d %H:%M}"
                )
            return f"Entry {data['seq']} corrected to: {', '.join(filter(None, changes))}"
        case Kind.VOIDED:
            return f"Entry {data['seq']} undone"
        case Kind.WITHDRAWN:
            return "Withdrawn"
        case Kind.NOTED:
            return "Note"


def _details(protocol: Protocol, data: Mapping[str, Any], *, with_attributes: bool = False) -> str:
    parts = [data["code"]] if "code" in data else []
    for name in ("group", "batch", "grasp_order", "tray", "slot", "place"):
        if data.get(name) is not None:
            parts.append(f"{name.replace('_', ' ')} {data[name]}")
    fields = data.get("fields", {})
    for _, measure in protocol.placed_measures():
        if any(one.key in fields for one in measure.inputs):
            values = " / ".join(show_value(fields.get(one.key, "–")) for one in measure.inputs)
            parts.append(f"{measure.label.lower()} {values} {measure.unit or ''}".strip())
    if with_attributes:
        parts += [f"{name} {show_value(value)}" for name, value in data.get("attributes", {}).items()]
    return ", ".join(parts)
