"""A study's fruit, or one record step, as a sheet that imports again unchanged."""

from collections.abc import Iterator, Sequence
from tempfile import TemporaryFile
from typing import IO, Any, Literal

from sqlalchemy import func, select

from app.core.schema import Input
from app.core.text import Code
from app.fruit import ledger
from app.fruit.models import Fruit
from app.protocols.fields import Measure, show_value
from app.sheets import writing
from app.sheets.headings import ATTRIBUTE_PREFIX, FRUIT_EXPORT, RECORD_EXPORT, RESULT_PREFIX, Heading, Use
from app.sheets.meanings import Subject
from app.sheets.record_import import record_times, subject_for
from app.sheets.writing import Written
from app.studies.access import OpenStudy

_ROWS_PER_READ = 2000


class Export(Input):
    format: Literal["xlsx", "csv"] = "xlsx"
    step: Code | None = None
    """A record step. Fruit that have not had it get a blank row, to fill in and import."""


def export(study: OpenStudy, wanted: Export) -> IO[bytes]:
    """The rows pass through a temporary file, so that a slow download holds no database connection."""
    subject = subject_for(study, wanted.step)
    attributes = [] if wanted.step else _attribute_names(study)
    uses = RECORD_EXPORT if wanted.step else FRUIT_EXPORT
    results = [] if wanted.step else [one for one in study.protocol.results if one not in subject.measures]
    keys = [measure.key for measure in (*subject.measures, *results)]
    mark = [Use.SIMULATED.value] if study.row.simulated else []
    headings = [
        *(use.value for use in uses),
        *(_heading(subject, measure) for measure in subject.measures),
        *(RESULT_PREFIX + measure.heading for measure in results),
        *mark,
        *(_attribute_heading(subject, name) for name in attributes),
    ]

    def rows() -> Iterator[list[Written]]:
        for fruit, start in _with_times(study, wanted.step) if wanted.step else _with_places(study):
            fields = [_cell(fruit.fields.get(key)) for key in keys]
            yield [*start, *fields, *["yes"] * len(mark), *map(_cell, map(fruit.attributes.get, attributes))]

    file = TemporaryFile()  # noqa: SIM115 (the reply closes it)
    if wanted.format == "csv":
        writing.write_csv(file, headings, rows(), untyped_from=len(headings) - len(attributes))
    else:
        writing.write_xlsx(file, headings, rows())
    return file


def _batches(study: OpenStudy) -> Iterator[Sequence[Any]]:
    query = select(Fruit.id, *(getattr(Fruit, use) for use in FRUIT_EXPORT), Fruit.fields, Fruit.attributes)
    ordered = query.where(Fruit.study_id == study.row.id).order_by(Fruit.id)
    return study.call.db.execute(ordered.execution_options(yield_per=_ROWS_PER_READ)).partitions()


def _with_places(study: OpenStudy) -> Iterator[tuple[Any, list[Written]]]:
    for batch in _batches(study):
        yield from ((fruit, [_cell(getattr(fruit, use)) for use in FRUIT_EXPORT]) for fruit in batch)


def _with_times(study: OpenStudy, step: str) -> Iterator[tuple[Any, list[Written]]]:
    for batch in _batches(study):
        past = ledger.histories(study.call.db, (fruit.id for fruit in batch))
        for fruit in batch:
            times = record_times(past[fruit.id], step)
            yield (
                fruit,
                [fruit.code, min(times).astimezone(study.zone).isoformat(" ", "seconds") if times else ""],
            )


def _attribute_names(study: OpenStudy) -> list[str]:
    names = select(func.jsonb_object_keys(Fruit.attributes)).where(Fruit.study_id == study.row.id).distinct()
    return sorted(study.call.db.scalars(names))


def _heading(subject: Subject, measure: Measure) -> str:
    """Its label, unless that could be read as another column's."""
    heading = Heading.of(measure.heading)
    fitting = [other for other in subject.measures if heading.distance_to(other) == 0]
    return measure.heading if fitting == [measure] and heading.words not in list(Use) else measure.key


def _attribute_heading(subject: Subject, name: str) -> str:
    is_mistakable = subject.knows(name) or name.startswith((ATTRIBUTE_PREFIX, RESULT_PREFIX))
    return ATTRIBUTE_PREFIX + name if is_mistakable else name


def _cell(value: object) -> Written:
    return (
        float(value) if isinstance(value, float | int) and not isinstance(value, bool) else show_value(value)
    )
