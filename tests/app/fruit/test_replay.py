from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.fruit.events import Event, Kind
from app.fruit.replay import Impossible, replay
from app.protocols.fields import Measure
from app.protocols.schema import Capture, Factor, Hold, Protocol, Record
from app.protocols.shipped import shipped

START = datetime(2027, 3, 27, tzinfo=UTC)
GROUPS = ("control", "treated")
LABEL = Measure(key="label", label="Label")


def protocol_of(*steps):
    factor = Factor(key="treatment", label="Treatment", levels=GROUPS)
    return Protocol(name="Test", factors=[factor], fields=[LABEL], steps=steps, target="label")


def takes_files(step):
    return isinstance(step, Capture) and step.files is not None


def record(key, **more):
    return Record(key=key, label=key, fields=[Measure(key=f"{key}_value", label=key)], **more)


@st.composite
def steps(draw, key, kinds=("hold", "capture", "files", "record")):
    common = {"only_for": draw(st.sampled_from([(), (), GROUPS[1:]])), "optional": draw(st.booleans())}
    match draw(st.sampled_from(kinds)):
        case "hold":
            least = draw(st.integers(0, 24))
            return Hold(
                key=key, label=key, min_hours=least, max_hours=least + draw(st.integers(1, 6)), **common
            )
        case "capture" | "files" as kind:
            common["files"] = "photo" if kind == "files" else None
            return Capture(key=key, label=key, streams=[key], positions=draw(st.integers(1, 2)), **common)
    return record(key, **common)


@st.composite
def protocols(draw):
    before = [draw(steps(f"step{number}")) for number in range(draw(st.integers(1, 4)))]
    after = [draw(steps("drying", ["record"]))] if draw(st.booleans()) else []
    return protocol_of(*before, record("cut", destructive=True), *after)


@st.composite
def amendments(draw, protocol):
    """Every step has its limits, scope and need drawn anew, and one step is added before the cut."""
    redrawn = [
        step if step.key == "cut" else draw(steps(step.key, ["files" if takes_files(step) else step.kind]))
        for step in protocol.steps
    ]
    redrawn.insert(draw(st.integers(0, protocol.order["cut"])), draw(steps("added")))
    return protocol_of(*redrawn)


def then(history, kind, step=None, minute=0, version=1, **data):
    return [*history, Event(kind, step, data, START + timedelta(minutes=minute), len(history) + 1, version)]


def registered(group="control"):
    return then(then([], Kind.REGISTERED, code="A1", fields={}), Kind.ASSIGNED, group=group)


def through(history, step, minute, version=1, position=1):
    if isinstance(step, Hold):
        return then(history, Kind.ENTERED, step.key, minute, version)
    if isinstance(step, Record):
        return then(
            history, Kind.RECORDED, step.key, minute, version, fields={f"{step.key}_value": 1.0}, by="a"
        )
    return then(
        history, Kind.CAPTURED, step.key, minute, version, trial=len(history), position=position, good=True
    )


@st.composite
def by_the_book(draw, protocol):
    """A whole history, and the hours that it states for each hold."""
    group = draw(st.sampled_from(GROUPS))
    history, minute, hours = registered(group), 0, {}
    for step in protocol.steps:
        if not step.applies_to(group) or (step.optional and draw(st.booleans())):
            continue
        for position in range(1, getattr(step, "positions", 1) + 1):
            history = through(history, step, minute, position=position)
        if isinstance(step, Hold):
            minutes = draw(st.integers(int(step.min_hours * 60), int(step.max_hours * 60)))
            minute, hours[step.key] = minute + minutes, minutes / 60
            if draw(st.booleans()):
                history = then(history, Kind.LEFT, step.key, minute)
                minute += draw(st.integers(0, 60))
    return history, hours


@st.composite
def attempts(draw, history, versions):
    """One more event of any kind, at any time, under the latest version."""
    step, version = draw(st.sampled_from(versions[-1].steps)), len(versions)
    minute, seq = draw(st.integers(0, 96)) * 60, draw(st.integers(1, len(history)))
    usual = through(history, step, minute, version)
    own = {
        "hold": then(history, Kind.LEFT, step.key, minute, version),
        "capture": then(history, Kind.SQUEEZED, step.key, minute, version, position=1),
        "record": then(history, Kind.READ_AGAIN, step.key, minute, version, fields={}, by="b"),
    }
    others = [
        own[step.kind],
        then(history, Kind.VOIDED, None, minute, version, seq=seq),
        then(history, Kind.CORRECTED, None, minute, version, seq=seq, at=usual[-1].at.isoformat()),
        then(history, Kind.ASSIGNED, None, minute, version, group=draw(st.sampled_from(GROUPS))),
        then(history, Kind.EXCLUDED, None, minute, version, trial=seq),
        then(history, Kind.WITHDRAWN, None, minute, version),
    ]
    return usual if draw(st.integers(0, 2)) else draw(st.sampled_from(others))


def grow(data, versions, history):
    """As the ledger does: it keeps an event only if the history with it can be replayed."""
    for _ in range(data.draw(st.integers(1, 10))):
        longer = data.draw(attempts(history, versions))
        try:
            replay(versions, longer).progress(versions[-1])
        except Impossible:
            continue
        history = longer
    return history


@given(protocols(), st.data())
def test_a_history_by_the_book_has_no_deviation_and_the_stated_hours(protocol, data):
    history, hours = data.draw(by_the_book(protocol))
    state = replay([protocol], history)
    assert (state.deviations, state.open_stay, state.destroyed_by) == ({}, None, "cut")
    assert {stay.step: state.hours_in(stay.step) for stay in state.stays} == pytest.approx(hours)


@given(st.integers(0, 40 * 60))
def test_a_hold_deviates_when_more_than_a_minute_outside_its_window(minutes):
    hold = Hold(key="rest", label="Rest", min_hours=24, max_hours=30)
    history = then(through(registered(), hold, 0), Kind.LEFT, "rest", minutes)
    expected = ["too_short:rest"] * (minutes < 24 * 60 - 1) + ["too_long:rest"] * (minutes > 30 * 60 + 1)
    assert list(replay([protocol_of(hold)], history).deviations) == expected


@given(protocols(), st.data())
def test_no_grasp_or_hold_can_follow_the_cut(protocol, data):
    history, _ = data.draw(by_the_book(protocol))
    after_it = (history[-1].at - START) / timedelta(minutes=1) + data.draw(st.integers(0, 600))
    for step in protocol.steps:
        if not isinstance(step, Record):
            squeezed = then(history, Kind.SQUEEZED, step.key, after_it, position=1)
            with pytest.raises(Impossible, match="was destroyed at its cut"):
                replay([protocol], squeezed if takes_files(step) else through(history, step, after_it))


@given(protocols(), st.data())
def test_voiding_the_last_event_restores_the_state_before_it(protocol, data):
    history = grow(data, [protocol], registered())
    voided = then(history, Kind.VOIDED, seq=len(history))
    assert replay([protocol], voided) == replay([protocol], history[:-1])
    assert replay([protocol], then(voided, Kind.VOIDED, seq=len(voided))) == replay([protocol], history)


@given(protocols(), st.data())
def test_the_order_of_entry_does_not_matter_when_the_times_differ(protocol, data):
    history, _ = data.draw(by_the_book(protocol))
    apart = [replace(event, at=event.at + timedelta(seconds=event.seq)) for event in history]
    shuffled = [replace(event, seq=seq) for seq, event in enumerate(data.draw(st.permutations(apart)), 1)]
    assert replace(replay([protocol], shuffled), begun={}) == replace(replay([protocol], apart), begun={})


@given(protocols(), st.data())
def test_an_amendment_changes_nothing_in_the_past(protocol, data):
    history = grow(data, [protocol], registered())
    assert replay([protocol, data.draw(amendments(protocol))], history) == replay([protocol], history)


@settings(max_examples=300)
@given(protocols(), st.data())
def test_any_history_is_impossible_or_has_stays_that_never_overlap(protocol, data):
    versions = [protocol]
    history = grow(data, versions, registered())
    versions = [protocol, data.draw(amendments(protocol))]
    stays = replay(versions, grow(data, versions, history)).stays
    times = [time for stay in stays for time in (stay.start, stay.end)]
    ended = times[:-1] if times[-1:] == [None] else times
    assert ended == sorted(ended)


TOMATO = shipped()["tomato-maturity"]
VIEWS = [(step, position) for step in TOMATO.file_captures for position in range(1, 5)]


def acclimated():
    return through(then([], Kind.REGISTERED, code="T1", fields={}), TOMATO.step("acclimation"), 0)


def cut(history, minute):
    return then(history, Kind.RECORDED, "cut", minute, fields={"maturity": "mature"}, by="a")


@given(st.permutations(VIEWS), st.integers(1, len(VIEWS)))
def test_neighbouring_file_captures_go_in_any_order_and_the_first_incomplete_one_is_next(views, count):
    history = acclimated()
    for minute, (step, position) in enumerate(views[:count], 12 * 60):
        history = through(history, step, minute, position=position)
    state = replay([TOMATO], history)
    expected = min((step.key for step, _ in views[count:]), key=TOMATO.order.get, default="cut")
    progress = state.progress(TOMATO)
    assert (state.deviations, progress["stage"], progress["next_step"]) == ({}, expected, expected)


@given(st.permutations(VIEWS), st.integers(0, len(VIEWS)), st.data())
def test_a_cut_lacks_just_the_files_that_are_not_in_whenever_they_come(views, count, data):
    history, cut_after = acclimated(), data.draw(st.integers(0, count))
    for number in range(count + 1):
        if number == cut_after:
            history = cut(history, 13 * 60)
        if number < count:
            minute = data.draw(st.sampled_from([12, 13, 20])) * 60
            history = through(history, views[number][0], minute, position=views[number][1])
    state = replay([TOMATO], history)
    assert set(state.deviations) == {f"no_trial:{step.key}" for step, _ in views[count:]}
    assert (state.progress(TOMATO)["stage"], state.hours_in("acclimation") <= 13) == ("firmness", True)


@given(protocols(), st.data())
def test_files_that_all_come_at_the_end_leave_no_deviation_of_their_own(protocol, data):
    history, _ = data.draw(by_the_book(protocol))
    files = {step.key for step in protocol.file_captures}
    late = [replace(event, at=START + timedelta(days=30)) for event in history if event.step in files]
    entered = [*(event for event in history if event.step not in files), *data.draw(st.permutations(late))]
    state = replay([protocol], [replace(event, seq=seq) for seq, event in enumerate(entered, 1)])
    assert (state.deviations, len(state.trials)) == ({}, len(replay([protocol], history).trials))


def test_a_file_that_is_excluded_after_the_cut_is_missed_until_it_is_accepted():
    history = acclimated()
    for step, position in VIEWS:
        history = through(history, step, 12 * 60, position=position)
    history = then(cut(history, 13 * 60), Kind.EXCLUDED, "photo", 14 * 60, trial=2)
    assert list(replay([TOMATO], history).deviations) == ["no_trial:photo"]
    assert replay([TOMATO], then(history, Kind.ACCEPTED, "photo", 15 * 60, trial=2)).deviations == {}


def test_a_step_added_behind_a_fruit_is_not_one_that_it_skipped():
    weighing, cut = record("weighing"), record("cut")
    versions = [protocol_of(weighing, cut), protocol_of(record("photo"), weighing, cut)]
    past_it = through(through(registered(), weighing, 0), cut, 60, version=2)
    assert replay(versions, past_it).deviations == {}
    assert list(replay(versions, through(registered(), weighing, 0, version=2)).deviations) == [
        "skipped:photo"
    ]


def test_an_added_hold_can_be_dated_before_what_an_earlier_version_recorded():
    washing, weighing = Hold(key="washing", label="Washing", max_hours=2), record("weighing")
    history = through(through(registered(), weighing, 60), washing, 0, version=2)
    state = replay([protocol_of(weighing), protocol_of(washing, weighing)], history)
    assert (state.hours_in("washing"), state.deviations) == (1, {})
