"""When a capture happened, given that its file may arrive long after, and from a camera's wrong clock."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from app.fruit.events import Event, Kind, in_force
from app.protocols.schema import Capture, Protocol

_PHYSICAL = (Kind.ENTERED, Kind.LEFT, Kind.RECORDED, Kind.SQUEEZED, Kind.CAPTURED)


def capture_time(
    protocol: Protocol, step: Capture, history: Sequence[Event], taken_at: datetime | None, now: datetime
) -> datetime:
    """The file's own time if the fruit was at this step then; else the last moment that it was."""
    events, index = in_force(history), protocol.order[step.key]
    before: list[datetime] = []
    after = [event.at for event in events if event.kind is Kind.WITHDRAWN]
    for event in events:
        if event.kind in _PHYSICAL and event.step in protocol.order:
            other = protocol.step(event.step)
            if other.key != step.key and not (isinstance(other, Capture) and other.files):
                (before if protocol.order[other.key] < index else after).append(event.at)
    latest = min([now, *(at - timedelta(milliseconds=1) for at in after)])
    fits = taken_at is not None and taken_at <= latest and all(at <= taken_at for at in before)
    return taken_at if taken_at and fits else latest
