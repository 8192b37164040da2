"""Which fruit and position a scan is of: by its file's name, or by its row of a table."""

from collections import Counter
from collections.abc import Mapping

from app.captures import names
from app.captures.opening import OpenedFile
from app.captures.scans import Scan
from app.core.errors import Refusal
from app.core.text import printable
from app.fruit.models import Fruit

_MOST_ROWS_A_FRUIT = 500


def possible_codes(file: OpenedFile, scan: Scan) -> list[str]:
    if file.is_table:
        return [printable(scan.reading.code or "", 200)]
    return names.possible_codes(file.outcome.name)


def reference_role(file: OpenedFile, scan: Scan, fruit: Mapping[str, Fruit]) -> str | None:
    """`dark 2` and `T1_white` are references, and the spectrum of a fruit called `White-2` is none."""
    reading = scan.reading
    if reading.is_reference or scan.step.files != "spectrum" or reading.facts["quantity"] == "ratio":
        return reading.is_reference
    role = names.reference_in(reading.code or file.outcome.name)
    if not role or any(code in fruit and names.reference_in(code) for code in possible_codes(file, scan)):
        return None
    try:
        owner, position = place_of(file, scan, fruit, Counter())
    except Refusal:
        return role
    if reading.white is not None:
        return None
    raise Refusal(
        f"The name could mean a {role} reference, or {owner.code} at position {position}. Rename the file."
    )


def place_of(
    file: OpenedFile, scan: Scan, fruit: Mapping[str, Fruit], turns: Counter[str]
) -> tuple[Fruit, int]:
    """`turns` counts each fruit's rows so far: without a column of positions, they take them in turn."""
    step, codes = scan.step, possible_codes(file, scan)
    found = {code: fruit[code] for code in codes if code in fruit}
    if not file.is_table:
        spellings = {code: one.code for code, one in found.items()}
        code, named = names.fruit_and_position(file.outcome.name, step, spellings)
        return next(one for one in found.values() if one.code == code), named
    if (owner := found.get(codes[0])) is None:
        raise Refusal(f"This study has no fruit called “{codes[0]}”.")
    turns[owner.code] += 1
    if turns[owner.code] > _MOST_ROWS_A_FRUIT:
        raise Refusal(
            f"A table may hold {_MOST_ROWS_A_FRUIT} scans of one fruit, and has more of {owner.code}."
        )
    if (stated := scan.reading.position) is None or step.positions == 1:
        return owner, (turns[owner.code] - 1) % step.positions + 1
    if not (position := names.position_of(str(stated), step)):
        raise Refusal(f"“{stated!s:.20}” is no position from 1 to {step.positions}.")
    return owner, position
