"""When a fruit was in which hold and place."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf

from app.fruit.events import Event, Kind, in_force
from app.fruit.replay import replay
from app.protocols.schema import Hold, Protocol, step_or_raise


@dataclass(frozen=True)
class Visit:
    """A stay, or the part of one that was spent in one place."""

    hold: Hold
    """As the protocol had it when the fruit went in."""
    place: str | None
    start_s: float
    end_s: float

    def is_in(self, step: str, place: str | None) -> bool:
        return self.hold.key == step and (place is None or place.casefold() == (self.place or "").casefold())


def visits_of(versions: Sequence[Protocol], history: Sequence[Event]) -> list[Visit]:
    events = sorted(in_force(history), key=lambda event: event.at)
    entered_under = {(one.step, one.at): one.protocol_version for one in events if one.kind is Kind.ENTERED}
    moves = [(one.at, one.data["place"]) for one in events if one.kind is Kind.PLACED and "place" in one.data]
    visits = []
    for stay in replay(versions, history).stays:
        hold = step_or_raise(versions[entered_under[stay.step, stay.start] - 1].holds, stay.step)
        place, start_s, end_s = stay.place, stay.start.timestamp(), stay.end.timestamp() if stay.end else inf
        for at, next_place in moves:
            if start_s <= at.timestamp() < end_s:
                visits.append(Visit(hold, place, start_s, at.timestamp()))
                place, start_s = next_place, at.timestamp()
        visits.append(Visit(hold, place, start_s, end_s))
    return visits
