"""The rules of a study, as one pure function.

The impossible raises `Impossible`. The irregular becomes a deviation in the state. Each event is
judged by the version of the protocol that it was entered under, so an amendment rewrites nothing.
"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from app.fruit.events import Event, Kind, in_force, voided_seqs
from app.fruit.state import Deviation, State, Stay, TrialLink
from app.protocols.fields import Value
from app.protocols.schema import Capture, Hold, Protocol, Record, Step, step_or_raise

# These say what a fruit is, not what was done to it, so a hold may be dated before them.
_TIMELESS = (Kind.REGISTERED, Kind.ASSIGNED)
_BEGINNING_A_STEP = (Kind.ENTERED, Kind.RECORDED, Kind.SQUEEZED, Kind.CAPTURED)
_OF_A_TRIAL = (Kind.CAPTURED, Kind.EXCLUDED, Kind.ACCEPTED)
# Wall clocks and typed times are good to about a minute.
_SLACK_HOURS = 1 / 60


class Impossible(Exception):
    """The message ends a sentence that starts with the fruit's code."""

    def __init__(self, message: str, field: str = "fruit") -> None:
        super().__init__(message)
        self.field = field


class Underivable(Impossible):
    """Its message quotes the fruit's other values."""


def replay(versions: Sequence[Protocol], history: Sequence[Event]) -> State:
    """`versions` are the study's protocols and `history` the fruit's events, both oldest first."""
    events = in_force(history)
    timeless = [event for event in events if event.kind in _TIMELESS]
    timed = sorted((event for event in events if event.kind not in _TIMELESS), key=lambda event: event.at)
    walk = _Walk(versions)
    for event in timeless + _files_in_their_place(versions, timed):
        walk.apply(event)
    _derive(versions[-1], walk.state.fields)
    # A deviation can outlive the entry that explained it, but an entry that stands has the last word.
    voided = voided_seqs(history)
    for event in sorted(history, key=lambda event: event.seq not in voided):
        for key in event.explains:
            if key in walk.state.deviations:
                walk.state.deviations[key].reason = event.reason
    return walk.state


def _files_in_their_place(versions: Sequence[Protocol], timed: list[Event]) -> list[Event]:
    """A file's time only says when it was there at the latest, so it counts from before any later step.

    A live grasp at such a step is still held to its time, by its squeeze.
    """
    if not versions[-1].alongside:
        return timed
    order = versions[-1].order
    placed: list[Event] = []
    for event in timed:
        run = versions[event.protocol_version - 1].alongside.get(event.step or "")
        index = len(placed)
        if run and event.kind in _OF_A_TRIAL:
            later = {key for key in order if order[key] > order[event.step or ""]}.difference(run)
            begun = (
                at for at, one in enumerate(placed) if one.step in later and one.kind in _BEGINNING_A_STEP
            )
            index = next(begun, index)
        placed.insert(index, replace(event, at=placed[index].at) if index < len(placed) else event)
    return placed


def _derive(protocol: Protocol, fields: dict[str, Value]) -> None:
    for measure in protocol.derived:
        try:
            if (value := measure.derive(fields)) is not None:
                fields[measure.key] = value
        except ValueError as error:
            sources = [one for key, one in protocol.measures.items() if key in measure.sources]
            given = ", ".join(f"{one.label.lower()} ({one.show(fields.get(one.key))})" for one in sources)
            message = f"can't have these values: {measure.label.lower()} {error}. It comes from {given}"
            raise Underivable(message, sources[-1].key) from None


class _Walk:
    def __init__(self, versions: Sequence[Protocol]) -> None:
        self.versions = versions
        self.protocol = versions[0]
        self.state = State()
        self.begun_in_version: dict[str, int] = {}

    def apply(self, event: Event) -> None:
        self.protocol = self.versions[event.protocol_version - 1]
        state, data = self.state, event.data
        match event.kind:
            case Kind.REGISTERED:
                state.code, state.attributes = data["code"], data.get("attributes", {})
                state.fields.update(data["fields"])
            case Kind.ASSIGNED | Kind.PLACED:
                for name, value in data.items():
                    setattr(state, name, value)
            case Kind.ENTERED:
                self.enter(event)
            case Kind.LEFT:
                self.leave(event)
            case Kind.RECORDED:
                self.record(event)
            case Kind.READ_AGAIN:
                self.read_again(event)
            case Kind.SETTLED:
                if len(readings := state.readings.get(event.step or "", [])) != 2:
                    raise Impossible("has no two readings to settle")
                if not data["fields"]:
                    raise Impossible("needs the label that stands; to unsettle it, strike the entry out")
                readings.append(data)
                state.fields.update(data["fields"])
            case Kind.SQUEEZED:
                self.squeeze(event)
            case Kind.CAPTURED:
                step = self.begin(event)
                state.trials.append(TrialLink(data["trial"], step.key, data["position"], data["good"]))
            case Kind.EXCLUDED | Kind.ACCEPTED:
                for trial in (trial for trial in state.trials if trial.id == data["trial"]):
                    trial.good = event.kind is Kind.ACCEPTED
            case Kind.FLAGGED:
                state.deviations[data["key"]] = Deviation(
                    data["key"], event.step, data["message"], data.get("reason", event.reason)
                )
            case Kind.WITHDRAWN:
                if state.withdrawn:
                    raise Impossible("is already withdrawn")
                if stay := state.open_stay:
                    stay.end = event.at
                state.withdrawn = True

    def enter(self, event: Event) -> None:
        state = self.state
        if state.open_stay and state.open_stay.step == event.step:
            raise Impossible(f"is already in {self.name_of(event.step)}")
        again = event.step in state.begun
        step = self.begin(event)
        if again:
            self.deviate(f"repeated@{event.seq}", step, f"went back into {step.label.lower()}")
        state.place = event.data.get("place")
        state.stays.append(Stay(step.key, event.at, state.place))

    def leave(self, event: Event) -> None:
        stay, name = self.state.open_stay, self.name_of(event.step)
        if stay and stay.start == event.at and len(self.state.stays) > 1:
            # Out of one hold and into the next in the same minute, whichever was entered first.
            before = self.state.stays[-2]
            if stay.step != before.step == event.step and before.end == event.at:
                return
        if stay is None or stay.step != event.step:
            if event.step in self.state.begun:
                raise Impossible(f"is no longer in {name} at that time", "at")
            raise Impossible(f"is not in {name} at that time: it can't end before it starts", "at")
        self.end_stay(event.at)

    def record(self, event: Event) -> None:
        state, fields = self.state, event.data["fields"]
        if event.step in state.readings or event.step == "registered":
            # A record can be completed later, but a value is changed only by a correction.
            if not fields:
                raise Impossible("needs a value to record")
            if not state.fields.keys().isdisjoint(fields):
                raise Impossible("already has this recorded; correct that entry instead")
            state.fields.update(fields)
            return
        step = self.begin(event)
        assert isinstance(step, Record)
        if fields and fields.keys() <= step.later.keys() < {one.key for one in step.inputs}:
            raise Impossible(f"can't have this value before the rest of its {step.label.lower()}", "at")
        self.require_values(event)
        state.fields.update(fields)
        state.readings[step.key], state.recorded_at[step.key] = [event.data], event.at
        if step.destructive and not state.destroyed_by:
            state.destroyed_by = step.key

    def read_again(self, event: Event) -> None:
        readings = self.state.readings.get(event.step or "", [])
        if len(readings) != 1:
            raise Impossible("already has two readings" if readings else "has no first reading at that time")
        if readings[0]["by"] == event.data["by"]:
            raise Impossible("needs its second reading from another person")
        self.require_values(event)
        readings.append(event.data)

    def require_values(self, event: Event) -> None:
        for measure in step_or_raise(self.protocol.records, event.step or "").inputs:
            if measure.required and not measure.after_hours and measure.key not in event.data["fields"]:
                raise Impossible(f"needs a value for {measure.label.lower()}", measure.key)

    def squeeze(self, event: Event) -> None:
        step = self.begin(event)
        squeeze = (step.key, event.data["position"])
        self.state.squeezes.append(squeeze)
        if (number := self.state.squeezes.count(squeeze)) > 1:
            message = f"was squeezed {number} times, and each squeeze softens it"
            self.deviate(f"repeated@{squeeze[1]}.{number}", step, message)

    def begin(self, event: Event) -> Step:
        """Checks that the fruit can go through the event's step now, and notes what is irregular."""
        # Only the latest version has every step that was used, and amendments keep those in order.
        state, order = self.state, self.versions[-1].order
        step = self.protocol.step(event.step or "")
        name, index = step.label.lower(), order[step.key]
        if state.withdrawn:
            raise Impossible(f"was withdrawn, so {name} can't follow")
        if state.destroyed_by and not (isinstance(step, Record) and index > order[state.destroyed_by]):
            if state.begun[state.destroyed_by] > event.seq:
                raise Impossible(f"can't have its {self.name_of(state.destroyed_by)} before its {name}", "at")
            raise Impossible(
                f"was destroyed at its {self.name_of(state.destroyed_by)}, so {name} can't follow"
            )
        alongside = self.protocol.alongside.get(step.key, ())
        for later in (key for key in state.begun if order[key] > index and key not in alongside):
            with_later = self.versions[self.begun_in_version[later] - 1].alongside.get(later, ())
            if step.key in with_later:
                continue
            # Files are never turned away for their time, which nobody typed.
            if state.begun[later] > event.seq and not with_later:
                raise Impossible(f"can't go on to {self.name_of(later)} before the start of its {name}", "at")
            self.deviate("out_of_order", step, f"had its {name} after {self.name_of(later)}")
        if self.protocol.factors and state.group is None:
            if not step.optional:
                self.deviate("no_group", None, "has no group")
        elif not step.applies_to(state.group):
            self.deviate(
                "wrong_group", step, f"went through {name}, which is not for the {state.group} group"
            )
        for earlier in self.steps_before(step, event.protocol_version):
            is_due = not earlier.optional and earlier.applies_to(state.group) and earlier.key not in alongside
            if is_due and not state.has_done(earlier):
                if isinstance(earlier, Capture):
                    self.deviate("no_trial", earlier, f"has no good {earlier.label.lower()}")
                else:
                    self.deviate("skipped", earlier, f"skipped {earlier.label.lower()}")
        # Weighing a fruit late, while it is in a later hold, does not take it out of that hold.
        if (stay := state.open_stay) and (isinstance(step, Hold) or order[stay.step] < index):
            self.end_stay(event.at)
        state.begun.setdefault(step.key, event.seq)
        self.begun_in_version.setdefault(step.key, event.protocol_version)
        return step

    def steps_before(self, step: Step, version: int) -> Sequence[Step]:
        """Leaves out those that the fruit had passed before this version came to ask for them."""
        order = self.protocol.order
        passed = (order.get(key, 0) for key, begun in self.begun_in_version.items() if begun < version)
        return self.protocol.steps[max(passed, default=0) : order[step.key]]

    def end_stay(self, at: datetime) -> None:
        stay = self.state.stays[-1]
        stay.end, self.state.place = at, None
        # A hold that an amendment added may be dated before an event of an earlier version.
        hold = step_or_raise([*self.protocol.holds, *self.versions[-1].holds], stay.step)
        hours = self.state.hours_in(hold.key)
        self.state.deviations.pop(f"too_short:{hold.key}", None)
        message = (
            f"spent {round(hours, 2):g} h in {hold.label.lower()}, where the protocol asks for {hold.window}"
        )
        if hold.min_hours is not None and hours < hold.min_hours - _SLACK_HOURS:
            self.deviate("too_short", hold, message)
        if hold.max_hours is not None and hours > hold.max_hours + _SLACK_HOURS:
            self.deviate("too_long", hold, message)

    def deviate(self, what: str, step: Step | None, message: str) -> None:
        key = f"{what}:{step.key}" if step else what
        self.state.deviations[key] = Deviation(key, step.key if step else None, message)

    def name_of(self, step_key: str | None) -> str:
        return step_or_raise([*self.protocol.steps, *self.versions[-1].steps], step_key or "").label.lower()
