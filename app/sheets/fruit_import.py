"""Registers the fruit of a sheet."""

from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import select

from app.core.call import Call, Role
from app.core.text import plural
from app.fruit import ledger
from app.fruit.events import Kind
from app.fruit.ledger import Draft
from app.fruit.models import Fruit
from app.sheets.headings import Use
from app.sheets.meanings import Subject, columns_for
from app.sheets.options import SheetOptions
from app.sheets.plans import Imported, compare, outcome, read_against
from app.sheets.reading import Entry, Reading
from app.studies.access import OpenStudy, open_study

_USES_OF_EVENT = {Kind.ASSIGNED: (Use.GROUP, Use.BATCH), Kind.PLACED: (Use.TRAY, Use.SLOT)}


def import_fruit(call: Call, slug: str, data: bytes, options: SheetOptions) -> Imported:
    study = open_study(call, slug, Role.TECHNICIAN)
    reading = Reading.of(data, Subject(study.protocol), options)
    new = new_fruit(study, reading)
    summary = f"Imported {plural(len(new), 'fruit')}"
    action = ledger.create(study, list(map(_drafts, new)), summary=summary)[0] if new else None
    return outcome(action, summary, new, len(reading.entries))


def new_fruit(study: OpenStudy, reading: Reading) -> list[Entry]:
    known = read_against(study, reading)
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
