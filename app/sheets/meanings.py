"""Decides what each column holds, from the user's choices and then from the headings."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from app.core.errors import Refusal
from app.protocols.fields import Measure, inputs_of, spread_of
from app.protocols.schema import Protocol, Record
from app.sheets.headings import (
    ATTRIBUTE_PREFIX,
    LIKELY_CODES,
    LIKELY_GROUPS,
    NAMES,
    RESULT_PREFIX,
    Heading,
    Use,
    words_of,
)
from app.sheets.options import SheetOptions
from app.sheets.table import Column, Table
from app.sheets.units import stated_unit, units_like

_OF_SEVERAL_COLUMNS = (Use.CODE, Use.GROUP, Use.TIME, Use.ATTRIBUTE, Use.SKIP)
_OF_REGISTRATION = (Use.GROUP, Use.BATCH, Use.TRAY, Use.SLOT)


@dataclass(frozen=True)
class Measured:
    measure: Measure
    unit: str | None
    """As the sheet has it."""

    def __str__(self) -> str:
        return f"{self.measure.key}:{self.unit or ''}"


Meaning = Use | Measured


@dataclass(frozen=True)
class Subject:
    """What a sheet is about: a study's fruit, or one of its record steps."""

    protocol: Protocol
    step: Record | None = None

    @cached_property
    def measures(self) -> Sequence[Measure]:
        """Derived ones too, which an export writes and an import works out anew."""
        return spread_of((self.step or self.protocol).fields)

    @cached_property
    def inputs(self) -> Sequence[Measure]:
        return inputs_of((self.step or self.protocol).fields)

    @cached_property
    def uses(self) -> list[Use]:
        return [use for use in Use if use not in (_OF_REGISTRATION if self.step else (Use.TIME,))]

    @cached_property
    def group_names(self) -> set[str]:
        factors = self.protocol.factors
        return {*LIKELY_GROUPS, *(words_of(name) for one in factors for name in (one.key, one.label))}

    def knows(self, text: str) -> bool:
        heading = Heading.of(text)
        return (
            any(heading.words in NAMES.get(use, ()) for use in self.uses)
            or heading.words in (*LIKELY_CODES, *self.group_names)
            or any(heading.distance_to(measure) is not None for measure in self.measures)
        )


def columns_for(meanings: dict[Column, Meaning], use: Use) -> list[Column]:
    return [column for column, meaning in meanings.items() if meaning is use]


def chosen_meanings(table: Table, subject: Subject, options: SheetOptions) -> dict[Column, Meaning]:
    chosen: dict[Column, Meaning] = {table.column_or_raise(name, "code"): Use.CODE for name in options.code}
    for choice in options.column:
        name, _, meaning = choice.rpartition("=")
        chosen[table.column_or_raise(name.strip() or choice, "column")] = _named(meaning.strip(), subject)
    return chosen


def understand(table: Table, subject: Subject, options: SheetOptions) -> dict[Column, Meaning]:
    """It may leave questions open, which `ask_what_is_open` then puts."""
    meanings = chosen_meanings(table, subject, options)
    for column in (column for column in table.columns if column.heading.startswith(RESULT_PREFIX)):
        meanings.setdefault(column, Use.SKIP)
    headings = {column: Heading.of(column.heading) for column in table.columns}

    def free() -> dict[Column, Heading]:
        return {
            column: heading
            for column, heading in headings.items()
            if column not in meanings and not column.heading.startswith(ATTRIBUTE_PREFIX)
        }

    taken = {meaning.measure.key for meaning in meanings.values() if isinstance(meaning, Measured)}
    for distance in range(3 if subject.step else 2):
        for measure in (measure for measure in subject.measures if measure.key not in taken):
            for column, heading in free().items():
                if heading.distance_to(measure) == distance and (
                    not distance or _could_hold(column, measure)
                ):
                    meanings[column] = Measured(measure, _unit_of(heading, measure))
                    taken.add(measure.key)
    for use in (use for use in NAMES if use is not Use.CODE and not columns_for(meanings, use)):
        for column, heading in free().items():
            if heading.words in NAMES[use] and (use in subject.uses or subject.step):
                meanings[column] = use if use in subject.uses else Use.SKIP
    if not subject.step and not columns_for(meanings, Use.GROUP):
        meanings |= dict.fromkeys(_likely_groups(table, subject, free()), Use.GROUP)
    if not columns_for(meanings, Use.CODE) and not options.number_rows:
        code = _likely_code(free(), columns_for(meanings, Use.POSITION), options.number_repeats)
        meanings |= dict.fromkeys(code, Use.CODE)
    return {column: meanings.get(column, Use.ATTRIBUTE) for column in [*meanings, *table.columns]}


def ask_what_is_open(meanings: dict[Column, Meaning], subject: Subject, options: SheetOptions) -> None:
    if options.number_rows and columns_for(meanings, Use.CODE):
        raise Refusal("Either number the rows or choose code columns, not both.", field="number_rows")
    if not options.number_rows and not columns_for(meanings, Use.CODE):
        raise Refusal(
            "No column tells the fruit apart. Choose the columns that make up the code (code)"
            + ("." if subject.step else ", or have the rows numbered (number_rows)."),
            field="code",
        )
    seen: dict[str, Column] = {}
    for column, meaning in meanings.items():
        name = meaning.measure.label if isinstance(meaning, Measured) else f"the {meaning}"
        if meaning not in _OF_SEVERAL_COLUMNS and (other := seen.setdefault(name, column)) is not column:
            raise Refusal(
                f"Both “{other.heading}” and “{column.heading}” could hold {name.lower()}. Choose one.",
                field="column",
            )
        if (
            isinstance(meaning, Measured)
            and meaning.unit
            and meaning.unit not in units_like(meaning.measure.unit)
        ):
            known = ", ".join(units_like(meaning.measure.unit)) or "no unit"
            raise Refusal(
                f"“{column.heading}” is in “{meaning.unit}”, but {name.lower()} takes {known}. "
                "Choose its unit, or another meaning.",
                field="column",
            )
    typed = [one for one in meanings.values() if isinstance(one, Measured) and not one.measure.is_derived]
    if subject.step and not typed:
        wanted = ", ".join(measure.heading for measure in subject.inputs)
        raise Refusal(f"No column holds a value of this step: {wanted}. Choose one.", field="column")


def _named(text: str, subject: Subject) -> Meaning:
    if text in subject.uses:
        return Use(text)
    key, _, unit = text.partition(":")
    for measure in subject.measures:
        if measure.key == key:
            return Measured(measure, stated_unit(unit, measure.unit) or unit or measure.unit)
    known = ", ".join([*(measure.key for measure in subject.measures), *subject.uses])
    raise Refusal(f"A column can't mean “{text}”. It can mean: {known}.", field="column")


def _unit_of(heading: Heading, measure: Measure) -> str | None:
    is_own = heading.words in map(words_of, (measure.key, measure.label, measure.heading))
    if is_own or heading.unit is None or measure.unit is None:
        return measure.unit
    return stated_unit(heading.unit, measure.unit) or heading.unit


def _could_hold(column: Column, measure: Measure) -> bool:
    """A “Size” of small, medium and large is not a diameter."""
    filled = [cell for cell in column.cells if cell != ""]
    return measure.type != "number" or not filled or any(str(cell)[0] in "0123456789.,+-−" for cell in filled)


def _likely_groups(table: Table, subject: Subject, headings: dict[Column, Heading]) -> list[Column]:
    levels = {level.casefold() for factor in subject.protocol.factors for level in factor.levels}
    return [
        column
        for column, heading in headings.items()
        if heading.words in subject.group_names
        and any(table.text(cell).split("/")[0].casefold() in levels for cell in set(column.cells))
    ]


def _likely_code(headings: dict[Column, Heading], position: list[Column], may_repeat: bool) -> list[Column]:
    def named(name: str) -> list[Column]:
        return [column for column, heading in headings.items() if heading.words == name]

    def tells_apart(column: Column) -> bool:
        keys = list(zip(column.cells, *(one.cells for one in position), strict=True))
        return may_repeat or len(set(keys)) == len(keys)

    for name in NAMES[Use.CODE]:
        if found := named(name):
            return found if len(found) == 1 else []
    # Beside a column of positions, a “position id” numbers the rows, not the fruit.
    ids = [
        column
        for column, heading in headings.items()
        if heading.words.endswith((" id", " code")) and heading.words.split()[0] not in NAMES[Use.POSITION]
    ]
    for candidates in (*map(named, LIKELY_CODES[:1]), ids, *map(named, LIKELY_CODES[1:])):
        if found := list(filter(tells_apart, candidates)):
            return found if len(found) == 1 else []
    return []
