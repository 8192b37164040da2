"""What can happen to a fruit, and how corrections rewrite what counts without erasing anything."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum
from typing import Any


class Kind(StrEnum):
    """The comment beside each kind lists its data."""

    REGISTERED = "registered"  # code, fields, attributes
    ASSIGNED = "assigned"  # any of group, batch, grasp_order
    PLACED = "placed"  # any of tray, slot, place
    ENTERED = "entered"  # place
    LEFT = "left"
    RECORDED = "recorded"  # fields, by, blind
    READ_AGAIN = "read_again"  # fields, by, blind
    SETTLED = "settled"  # fields, by, blind
    PHOTOGRAPHED = "photographed"  # sha256, media_type
    SQUEEZED = "squeezed"  # grasp, position
    CAPTURED = "captured"  # trial, position, good
    EXCLUDED = "excluded"  # trial
    ACCEPTED = "accepted"  # trial
    FLAGGED = "flagged"  # key, message
    WITHDRAWN = "withdrawn"
    NOTED = "noted"
    CORRECTED = "corrected"  # seq; at, data or both
    VOIDED = "voided"  # seq


@dataclass(frozen=True, slots=True)
class Event:
    kind: Kind
    step: str | None
    data: dict[str, Any]
    at: datetime
    """When it happened. When it was entered, and by whom, is on its action."""
    seq: int
    """Its place in the order of entry, counted per fruit from 1."""
    protocol_version: int = 1
    reason: str | None = None
    explains: Sequence[str] = ()
    """The keys of the deviations that it brought about, and that its reason is for."""


def voided_seqs(history: Sequence[Event]) -> set[int]:
    voided: set[int] = set()
    # Backwards, because a voiding can be voided in turn.
    for event in reversed(history):
        if event.kind is Kind.VOIDED and event.seq not in voided:
            voided.add(event.data["seq"])
    return voided


def in_force(history: Sequence[Event]) -> list[Event]:
    """Drops what was voided and applies the corrections. The order of entry is kept."""
    voided = voided_seqs(history)
    kept: dict[int, Event] = {}
    for event in history:
        if event.seq in voided or event.kind is Kind.VOIDED:
            continue
        if event.kind is not Kind.CORRECTED:
            kept[event.seq] = event
        elif original := kept.get(event.data["seq"]):
            at = datetime.fromisoformat(event.data["at"]) if "at" in event.data else original.at
            kept[original.seq] = replace(original, at=at, data=original.data | event.data.get("data", {}))
    return list(kept.values())
