"""What the two kinds of import share: finding the fruit of a sheet, and comparing it with them."""

import math
from collections.abc import Sequence, Sized

from app.core.errors import Refusal
from app.core.schema import Output
from app.fruit import finding
from app.fruit.models import Fruit
from app.protocols.fields import show_value
from app.sheets.reading import Entry, Reading
from app.sheets.table import Column
from app.studies.access import OpenStudy


class Imported(Output):
    action: int | None
    """Null if there was nothing new."""
    summary: str
    imported: int
    unchanged: int


def read_for(study: OpenStudy, reading: Reading) -> None:
    if reading.is_simulated and not study.row.simulated:
        raise Refusal(
            "This sheet holds simulated data, which can't enter a study of real fruit.", field="file"
        )
    reading.read()
    # A sheet sent twice at once must find the fruit that the first sending makes.
    finding.take_turn(study)


def by_code(codes: Sequence[str], candidates: Sequence[Fruit]) -> dict[str, Fruit]:
    matched = finding.match_codes(codes, candidates)
    # If the sheet has both A1 and a1, they are not the same fruit.
    listed = set(codes)
    return {code: fruit for code, fruit in matched.items() if fruit.code == code or fruit.code not in listed}


def compare(reading: Reading, entry: Entry, column: Column, given: object, stored: object) -> None:
    if given == stored:
        return
    if isinstance(given, float) and isinstance(stored, float | int):
        # A workbook keeps one digit fewer than the database.
        same = math.isclose(given, stored, rel_tol=1e-14)
    else:
        same = show_value(given) == show_value(stored)
    if not same:
        has = f"already has “{show_value(stored):.40}”. Correct it on the fruit's page"
        if stored is None:
            has = "has no such value. Add it on the fruit's page, or import it at Bench → Registration"
        cause = f"says “{show_value(given):.40}”, but {entry.code} {has}"
        reading.blame(entry.row, column, cause)


def outcome(action: int | None, done: str, new: Sized, of: int) -> Imported:
    unchanged = of - len(new)
    summary = done if new else "Nothing was new"
    if unchanged:
        summary += f"; {unchanged:,} {'was' if unchanged == 1 else 'were'} there already"
    return Imported(action=action, summary=summary, imported=len(new), unchanged=unchanged)
