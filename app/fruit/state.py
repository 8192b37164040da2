"""Where a fruit stands after its events."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from app.protocols.fields import Value
from app.protocols.schema import Capture, Hold, Protocol, Step


@dataclass(slots=True)
class Stay:
    step: str
    start: datetime
    place: str | None = None
    end: datetime | None = None


@dataclass(slots=True)
class TrialLink:
    id: int
    step: str
    position: int
    good: bool


@dataclass(slots=True)
class Deviation:
    key: str
    step: str | None
    message: str
    reason: str | None = None


@dataclass(slots=True)
class State:
    code: str = ""
    group: str | None = None
    batch: str | None = None
    grasp_order: int | None = None
    tray: str | None = None
    slot: int | None = None
    place: str | None = None
    fields: dict[str, Value] = field(default_factory=dict)
    attributes: dict[str, Value] = field(default_factory=dict)
    stays: list[Stay] = field(default_factory=list)
    trials: list[TrialLink] = field(default_factory=list)
    squeezes: list[tuple[str, int]] = field(default_factory=list)
    """The step and position of each, whether or not a trial came of it."""
    readings: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    """By record step: the first reading, then any second one, then any settlement of the two."""
    recorded_at: dict[str, datetime] = field(default_factory=dict)
    deviations: dict[str, Deviation] = field(default_factory=dict)
    begun: dict[str, int] = field(default_factory=dict)
    """By step: the `seq` of the event that began it."""
    destroyed_by: str | None = None
    withdrawn: bool = False

    @property
    def open_stay(self) -> Stay | None:
        return self.stays[-1] if self.stays and self.stays[-1].end is None else None

    def hours_in(self, step: str) -> float:
        stays = (stay.end - stay.start for stay in self.stays if stay.step == step and stay.end)
        return sum(stays, timedelta()) / timedelta(hours=1)

    def missing_positions(self, step: Capture) -> list[int]:
        return step.positions_but(one.position for one in self.trials if one.step == step.key and one.good)

    def has_done(self, step: Step) -> bool:
        return not self.missing_positions(step) if isinstance(step, Capture) else step.key in self.begun

    def next_step(self, protocol: Protocol) -> Step | None:
        if self.withdrawn:
            return None
        furthest = max((protocol.order[key] for key in self.begun if key in protocol.order), default=0)
        run = protocol.alongside.get(protocol.steps[furthest].key, [])
        passed = [step for step in map(protocol.step, run) if not step.optional or step.key in self.begun]
        for step in (
            *(one for one in passed if protocol.order[one.key] < furthest),
            *protocol.steps[furthest:],
        ):
            if self.destroyed_by and step.kind != "record":
                continue
            if step.applies_to(self.group) and not self.has_done(step):
                return step
        return None

    def awaited(self, protocol: Protocol) -> tuple[datetime, str] | None:
        """When the next value is due that a record still lacks, and that record's key."""
        due = (
            (self.recorded_at[record.key] + timedelta(hours=hours), record.key)
            for record in protocol.records
            for key, hours in record.later.items()
            if record.key in self.recorded_at and key not in self.fields
        )
        return None if self.withdrawn else min(due, default=None)

    def progress(self, protocol: Protocol) -> dict[str, Any]:
        """The stage is the hold or unfinished record that the fruit is inside, or else its next step."""
        upcoming, stay, awaited = self.next_step(protocol), self.open_stay, self.awaited(protocol)
        due_at = overdue_at = None
        if stay:
            stage, hold = stay.step, protocol.step(stay.step)
            assert isinstance(hold, Hold)
            start = stay.start - timedelta(hours=self.hours_in(stay.step))
            due_at = None if hold.min_hours is None else start + timedelta(hours=hold.min_hours)
            overdue_at = None if hold.max_hours is None else start + timedelta(hours=hold.max_hours)
        elif awaited:
            due_at, stage = awaited
            upcoming = upcoming or protocol.step(stage)
        elif self.withdrawn:
            stage = "withdrawn"
        elif not self.begun:
            stage = "registered"
        else:
            stage = upcoming.key if upcoming else "done"
        captures = (step for step in protocol.captures if step.applies_to(self.group))
        return {
            "stage": stage,
            "lacks_captures": stage != "withdrawn" and any(map(self.missing_positions, captures)),
            "inside": bool(stay or awaited),
            "next_step": upcoming.key if upcoming else None,
            "due_at": due_at,
            "overdue_at": overdue_at,
        }


def is_disputed(readings: Sequence[Mapping[str, Any]], field_key: str) -> bool:
    """Whether two readings differ, and nobody has settled it."""
    return len(readings) == 2 and readings[0]["fields"].get(field_key) != readings[1]["fields"].get(field_key)
