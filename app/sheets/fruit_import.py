"""Registers the fruit of a sheet."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from sqlalchemy import select

from app.core.call import Call, Role
from app.core.database import ROWS_PER_STATEMENT
from app.core.text import plural
from app.fruit import finding, ledger
from app.fruit.events import Kind
from app.fruit.ledger import Draft
from app.fruit.models import Fruit
from app.sheets.headings import FRUIT_EXPORT, Use
from app.sheets.meanings import Subject, columns_for
from app.sheets.options import SheetOptions
from app.sheets.plans import Imported, by_code, compare, outcome, read_for
from app.sheets.reading import Entry, Reading
from app.studies.access import OpenStudy, open_study

_MOST_CODES_PER_QUERY = 1000
_USES_OF_EVENT = {Kind.ASSIGNED: (Use.GROUP, Use.BATCH), Kind.PLACED: (Use.TRAY, Use.SLOT)}


def import_fruit(call: Call, slug: str, data: bytes, options: SheetOptions) -> Imported:
    study = open_study(call, slug, Role.TECHNICIAN)
    reading = Reading.of(data, Subject(study.protocol), options)
    new = new_fruit(study, reading)
    summary = f"Imported {plural(len(new), 'fruit')}"
    action = ledger.create(study, list(map(_drafts, new)), summary=summary).action_id if new else None
    return outcome(action, summary, new, len(reading.entries))


def new_fruit(study: OpenStudy, reading: Reading) -> list[Entry]:
    read_for(study, reading)
    known = _known_fruit(study, [entry.code for entry in reading.entries])
    for entry in reading.entries:
        if fruit := known.get(entry.code):
            for use, value in entry.uses.items():
                compare(reading, entry, reading.column_of(use), value, getattr(fruit, use))
            for key, value in entry.fields.items():
                compare(reading, entry, reading.column_of(key), value, fruit.fields.get(key))
            for name, value in entry.attributes.items():
                compare(reading, entry, reading.attribute_columns[name], value, fruit.attributes.get(name))
    new = [entry for entry in reading.entries if entry.code not in known]
    _place(study, reading, [entry for entry in new if Use.TRAY in entry.uses or Use.SLOT in entry.uses])
    reading.refuse_bad_cells()
    return new


def _known_fruit(study: OpenStudy, codes: Sequence[str]) -> dict[str, Fruit]:
    # They are only read, and plain rows take a fraction of the time and memory of mapped ones.
    query = select(*(getattr(Fruit, use) for use in FRUIT_EXPORT), Fruit.fields, Fruit.attributes)
    query = query.where(Fruit.study_id == study.row.id)
    # Just after a large import the planner's statistics are stale, and it compares each code with each fruit.
    if len(codes) <= _MOST_CODES_PER_QUERY:
        query = query.where(finding.has_any_code(codes))
    lowered = {code.lower() for code in codes}
    rows = study.call.db.execute(query.execution_options(yield_per=ROWS_PER_STATEMENT))
    candidates: list[Any] = [row for row in rows if row.code.lower() in lowered]
    return by_code(codes, candidates)


def _place(study: OpenStudy, reading: Reading, entries: Sequence[Entry]) -> None:
    """Without a column of slots, fruit go behind those on their tray, in the sheet's order."""
    if not entries:
        return
    holders: dict[str | None, dict[int, str]] = defaultdict(dict)
    placed = select(Fruit.tray, Fruit.slot, Fruit.code).where(
        Fruit.study_id == study.row.id, Fruit.tray.in_({entry.uses.get(Use.TRAY) for entry in entries})
    )
    for tray, slot, code in study.call.db.execute(placed.order_by(Fruit.slot)):
        if slot is not None:
            holders[tray][slot] = code
    has_slots, column = bool(columns_for(reading.meanings, Use.SLOT)), reading.column_of(Use.SLOT)
    for entry in entries:
        on_tray = holders[tray := entry.uses.get(Use.TRAY)]
        if not has_slots:
            entry.uses[Use.SLOT] = next(reversed(on_tray), 0) + 1
        if tray is None:
            reading.blame(entry.row, column, "gives a slot, but the row has no tray")
        elif (slot := entry.uses.get(Use.SLOT)) and on_tray.setdefault(slot, entry.code) != entry.code:
            reading.blame(entry.row, column, f"gives slot {slot} of tray {tray}, where {on_tray[slot]} lies")


def _drafts(entry: Entry) -> list[Draft]:
    registration = {"code": entry.code, "fields": entry.fields, "attributes": entry.attributes}
    drafts = [Draft(Kind.REGISTERED, data=registration)]
    for kind, uses in _USES_OF_EVENT.items():
        if data := {use.value: entry.uses[use] for use in uses if use in entry.uses}:
            drafts.append(Draft(kind, data=data))
    return drafts
