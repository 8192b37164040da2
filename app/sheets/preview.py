"""What an import would do, for the page that shows it first."""

from dataclasses import dataclass, field

from pydantic import Field

from app.core.errors import Problem, Refusal
from app.core.schema import Output
from app.sheets.fruit_import import new_fruit
from app.sheets.grid import Grid, read_grid
from app.sheets.headings import Use
from app.sheets.meanings import Measured, Subject
from app.sheets.options import SheetOptions
from app.sheets.reading import Reading
from app.sheets.record_import import deviations_of, new_records
from app.sheets.table import find_table
from app.sheets.units import units_like
from app.sheets.workbooks import sheet_with_fruit
from app.studies.access import OpenStudy

_LABELS = {
    Use.CODE: "Code, or a part of it",
    Use.POSITION: "Position on the fruit",
    Use.SIMULATED: "Mark of simulated data",
    Use.SKIP: "Leave out",
}


@dataclass
class Preview:
    """It holds as much as was understood before a refusal."""

    grid: Grid | None = None
    reading: Reading | None = None
    refusal: Refusal | None = None
    new: int = 0
    deviations: list[Problem] = field(default_factory=list)


class PreviewView(Output):
    new: int = Field(description="How many fruit would be registered, or get a record.")
    columns: dict[str, str] = Field(description="The meaning of each, by its letter.")
    deviations: list[Problem] = Field(description="With any, the import needs a reason.")


def view_or_raise(shown: Preview) -> PreviewView:
    if shown.refusal:
        raise shown.refusal
    assert shown.reading
    columns = {column.letter: str(meaning) for column, meaning in shown.reading.meanings.items()}
    return PreviewView(new=shown.new, columns=columns, deviations=shown.deviations)


def preview(study: OpenStudy, data: bytes, subject: Subject, options: SheetOptions) -> Preview:
    shown = Preview()
    try:
        shown.grid = read_grid(data, encoding=options.encoding, sheet=options.sheet)
        shown.grid = sheet_with_fruit(data, shown.grid, subject, options)
        shown.reading = Reading(find_table(shown.grid, options, subject.knows), subject, options)
        if subject.step:
            drafts = new_records(study, shown.reading, subject.step.key)
            shown.new, shown.deviations = len(drafts), deviations_of(study, drafts)
        else:
            shown.new = len(new_fruit(study, shown.reading))
    except Refusal as refusal:
        shown.refusal = refusal
    return shown


def meaning_labels(subject: Subject) -> dict[str, str]:
    """By the text that chooses each."""
    labels = {use.value: _LABELS.get(use, use.capitalize()) for use in subject.uses}
    if subject.step:
        labels[Use.ATTRIBUTE] = "Keep with the record"
    measured = {
        str(Measured(measure, unit)): (f"{measure.label} ({unit})" if unit else measure.label)
        + ", worked out anew" * measure.is_derived
        for measure in subject.measures
        for unit in units_like(measure.unit) or [""]
    }
    return {Use.CODE.value: labels[Use.CODE]} | measured | labels
