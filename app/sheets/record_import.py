"""Enters a sheet of a record step's values, such as a paper worksheet typed in afterwards."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from app.core.call import Call, Role
from app.core.errors import Problem, ReasonNeeded, Refusal
from app.core.text import plural
from app.fruit import finding, ledger
from app.fruit.events import Event, Kind, in_force
from app.fruit.ledger import Draft
from app.fruit.models import Fruit
from app.fruit.replay import Impossible, replay
from app.fruit.steps import record_draft, recordable
from app.protocols.schema import step_or_raise
from app.sheets.headings import Use
from app.sheets.meanings import Subject
from app.sheets.options import RecordOptions
from app.sheets.plans import Imported, by_code, compare, outcome, read_for
from app.sheets.reading import Entry, Reading
from app.studies.access import OpenStudy, open_study

_SAME_TIME = timedelta(minutes=1)


def subject_for(study: OpenStudy, step: str | None) -> Subject:
    return Subject(study.protocol, step_or_raise(recordable(study.protocol), step) if step else None)


def import_records(call: Call, slug: str, data: bytes, options: RecordOptions) -> Imported:
    study = open_study(call, slug, Role.TECHNICIAN)
    reading = Reading.of(data, subject_for(study, options.step), options)
    drafts = new_records(study, reading, options.step)
    step = step_or_raise(recordable(study.protocol), options.step)
    summary = f"Recorded the {step.label.lower()} of {plural(len(drafts), 'fruit')}"
    action = ledger.append(study, drafts, summary=summary, reason=options.reason) if drafts else None
    return outcome(action, summary, drafts, len(reading.entries))


def new_records(study: OpenStudy, reading: Reading, step: str) -> dict[Fruit, list[Draft]]:
    read_for(study, reading)
    codes = [entry.code for entry in reading.entries]
    known = by_code(codes, finding.lock_where(study, finding.has_any_code(codes)))
    past = ledger.histories(study.call.db, (fruit.id for fruit in known.values()))
    # A worksheet lists every fruit, including those that were not reached.
    reading.entries = [entry for entry in reading.entries if entry.fields]
    drafts: dict[Fruit, list[Draft]] = {}
    for entry in reading.entries:
        if (fruit := known.get(entry.code)) is None or fruit in drafts:
            cause = "is not a fruit of this study" if fruit is None else "is in the sheet twice"
            reading.blame(entry.row, reading.column_of(Use.CODE), f"names {entry.code}, which {cause}")
        elif draft := _draft(study, reading, step, entry, fruit, past[fruit.id]):
            drafts[fruit] = [draft]
    reading.refuse_bad_cells()
    if not reading.entries:
        raise Refusal("No row of this sheet has a value to record.", field="file")
    return drafts


def deviations_of(study: OpenStudy, drafts: Mapping[Fruit, Sequence[Draft]]) -> list[Problem]:
    try:
        ledger.check(study, drafts, None)
    except ReasonNeeded as needed:
        return needed.problems
    return []


def record_times(history: Sequence[Event], step: str) -> list[datetime]:
    return [event.at for event in in_force(history) if event.kind is Kind.RECORDED and event.step == step]


def _draft(
    study: OpenStudy, reading: Reading, step: str, entry: Entry, fruit: Fruit, history: list[Event]
) -> Draft | None:
    for key in entry.fields.keys() & fruit.fields.keys():
        compare(reading, entry, reading.column_of(key), entry.fields[key], fruit.fields[key])
    try:
        at = ledger.stated_time(study, entry.uses.get(Use.TIME))
    except Refusal as refusal:
        reading.blame(entry.row, reading.column_of(Use.TIME), f"can't be the time. {refusal.detail[:-1]}")
        return None
    times = record_times(history, step)
    if not (fields := {key: value for key, value in entry.fields.items() if key not in fruit.fields}):
        if at and times and all(abs(at - earlier) > _SAME_TIME for earlier in times):
            given, stored = (f"{one.astimezone(study.zone):%Y-%m-%d %H:%M}" for one in (at, times[0]))
            compare(reading, entry, reading.column_of(Use.TIME), given, stored)
        return None
    if not times:
        reading.require_fields(entry)
    elif at and any(abs(at - earlier) <= _SAME_TIME for earlier in times):
        # An export that was filled in further still has the time of what it already held.
        at = None
    draft = record_draft(study, step, fields, at)
    if entry.attributes:
        draft = replace(draft, data=draft.data | {"attributes": entry.attributes})
    # The ledger refuses the impossible too, but it can't name the cell.
    event = Event(draft.kind, step, draft.data, at or study.call.now(), len(history) + 1, len(study.versions))
    try:
        replay(study.versions, [*history, event])
    except Impossible as error:
        column = reading.column_of(Use.TIME if error.field == "at" else error.field)
        reading.blame(entry.row, column, f"can't be entered: {fruit.code} {error}")
    return draft
