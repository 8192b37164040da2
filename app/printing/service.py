"""Chooses the fruit for each kind of print. None of them shows a fruit's group."""

from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import ColumnElement, select

from app.core.call import Call
from app.core.errors import Refusal, TooLarge
from app.fruit import listing
from app.fruit.models import Fruit
from app.fruit.steps import recordable
from app.printing.schemas import (
    LabelOrder,
    PrintFilter,
    TrayMap,
    TrayMapOrder,
    TraySlot,
    Worksheet,
    WorksheetOrder,
    WorksheetPart,
)
from app.printing.stocks import STOCKS
from app.protocols.fields import Measure
from app.protocols.schema import Hold, Record, step_or_raise
from app.studies.access import OpenStudy, open_study

MOST_FRUIT = 5000
_MOST_OPTIONS_PRINTED = 6


def labels(call: Call, slug: str, order: LabelOrder) -> bytes:
    from app.printing.labels import labels_pdf

    study = open_study(call, slug)
    if not (stock := STOCKS.get(order.stock)):
        raise Refusal(
            f"There are no labels “{order.stock}”. Choose from: {', '.join(STOCKS)}.", field="stock"
        )
    if order.start > stock.per_page:
        raise Refusal(
            f"A page of these labels has no label {order.start}: it ends at {stock.per_page}.", field="start"
        )
    caption = ("Simulated: " if study.row.simulated else "") + study.row.name
    if not (codes := _codes(study, order)):
        raise Refusal("No fruit matches, so there are no labels to print.")
    return labels_pdf(codes, caption, stock, start=order.start)


def tray_maps(call: Call, slug: str, order: TrayMapOrder) -> list[TrayMap]:
    """Each tray that holds one of the chosen fruit is mapped whole, so that no full slot looks empty."""
    study = open_study(call, slug)
    trays = {fruit.tray for fruit in _present(study, Fruit.code.in_(_codes(study, order))) if fruit.tray}
    slots: dict[str, dict[int | None, list[str]]] = {
        tray: defaultdict(list) for tray in sorted(trays, key=_naturally)
    }
    for fruit in _present(study, Fruit.tray.in_(trays)):
        slots[fruit.tray or ""][fruit.slot].append(fruit.code)
    return [_tray_map(tray, codes, order.columns) for tray, codes in slots.items()]


def worksheet(call: Call, slug: str, order: WorksheetOrder) -> Worksheet:
    study = open_study(call, slug)
    steps: list[Hold | Record] = [*study.protocol.holds, *recordable(study.protocol)]
    step = step_or_raise(steps, order.step)
    codes = _codes(study, order)
    due = {one.code: one for one in _present(study, Fruit.code.in_(codes)) if step.applies_to(one.group)}
    if isinstance(step, Record):
        # A fruit's tray could tell whoever fills this in which group it is from.
        return Worksheet(
            title=step.label,
            instruction="",
            blanks=[*map(_blank_for, step.inputs), "Date and time"],
            parts=[WorksheetPart(tray=None, codes=[code for code in codes if code in due])] if due else [],
        )
    by_tray = defaultdict(list)
    for fruit in sorted(due.values(), key=lambda fruit: (_naturally(fruit.tray or ""), fruit.slot or 0)):
        by_tray[fruit.tray].append(fruit.code)
    bands = ((step.temperature_c, "°C"), (step.rh_pct, "% RH"))
    conditions = [f"{band[0]:g} to {band[1]:g} {unit}" for band, unit in bands if band]
    return Worksheet(
        title=step.label,
        instruction=f"Keep for {', at '.join([step.window, *conditions])}.",
        blanks=["In: date and time", "Out: date and time", "Place"],
        parts=[WorksheetPart(tray=tray, codes=on_tray) for tray, on_tray in by_tray.items()],
    )


def _codes(study: OpenStudy, wanted: PrintFilter) -> list[str]:
    codes = listing.matching_codes(study, wanted, up_to=min(wanted.limit, MOST_FRUIT + 1))
    if len(codes) > MOST_FRUIT:
        raise TooLarge(f"One print takes at most {MOST_FRUIT:,} fruit. Narrow the list.")
    return codes


def _present(study: OpenStudy, condition: ColumnElement[bool]) -> Sequence[Fruit]:
    query = select(Fruit).where(Fruit.study_id == study.row.id, Fruit.stage != "withdrawn", condition)
    return study.call.db.scalars(query.order_by(Fruit.id)).all()


def _tray_map(tray: str, codes: dict[int | None, list[str]], columns: int) -> TrayMap:
    firsts = sorted({slot - (slot - 1) % columns for slot in codes if slot is not None})
    rows = [
        [TraySlot(number=number, codes=codes.get(number, [])) for number in range(first, first + columns)]
        for first in firsts
    ]
    return TrayMap(tray=tray, rows=rows, without_slot=codes.get(None, []))


def _blank_for(measure: Measure) -> str:
    options = ("yes", "no") if measure.type == "yes_no" else measure.options
    return measure.heading + (f": {' / '.join(options)}" if 0 < len(options) <= _MOST_OPTIONS_PRINTED else "")


def _naturally(tray: str) -> tuple[int, str]:
    """T2 comes before T10."""
    return len(tray), tray
