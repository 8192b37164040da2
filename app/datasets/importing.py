"""Makes a study of data gathered elsewhere, such as a bundle."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any, BinaryIO

from pydantic import BaseModel, ValidationError

from app.captures.scans import fingerprint
from app.core.call import Call, Role
from app.core.errors import Refusal
from app.core.schema import Input
from app.core.text import Code, Line, Note, plural
from app.datasets.names import unused
from app.fruit import ledger
from app.fruit.events import Kind
from app.fruit.ledger import Draft
from app.fruit.steps import record_draft
from app.protocols.fields import Measure
from app.protocols.schema import Capture, Protocol, Record
from app.studies import service as studies
from app.studies.access import OpenStudy
from app.studies.schemas import NewStudy, Slug
from app.trials import storage
from app.trials.storage import NewTrial
from ml.bundle import Bundle, BundleError, Table, open_bundle
from ml.bundle.table import check_table

Columns = Mapping[str, Sequence[str | float]]

_MOST_CLASSES = 1000


class BundleImport(Input):
    slug: Slug
    name: Line | None = None


class _KeptDeviation(BaseModel):
    key: Line
    message: Note
    reason: Note | None = None


class _Described(BaseModel):
    """What we take from a bundle, by the same rules as for text that is typed in."""

    fruit: list[Code]
    label: list[Line] | list[float]
    simulated: bool = False
    deviations: dict[str, list[_KeptDeviation]] = {}


@dataclass(frozen=True)
class Gathered:
    """The columns have a value for each trial. A blank field is "" or NaN."""

    fruit: Sequence[str]
    label: Sequence[str | float | None]
    fields: Columns
    streams: Sequence[str]
    simulated: bool
    deviations: Mapping[str, list[_KeptDeviation]] = field(default_factory=dict)


def import_bundle(call: Call, wanted: BundleImport, file: BinaryIO) -> OpenStudy:
    call.actor.must_be(Role.RESEARCHER)
    try:
        with open_bundle(file) as bundle:
            return _store(call, wanted, bundle)
    except BundleError as error:
        raise Refusal(str(error), field=error.key) from error
    except ValidationError as error:
        raise Refusal.of_validation(error.errors()[:20]) from error


def _store(call: Call, wanted: BundleImport, bundle: Bundle) -> OpenStudy:
    table = bundle.table
    described = _Described.model_validate(table.meta | {"fruit": table.fruit, "label": table.label})
    # "A" and "A " are one fruit from here on, and it may not lie in two splits.
    check_table(replace(table, fruit=described.fruit))
    streams = [stream.name for stream in bundle.streams]
    gathered = Gathered(**dict(described), fields=table.fields, streams=streams)

    def trials(_: OpenStudy) -> Iterator[NewTrial]:
        for row, sample in enumerate(bundle.samples()):
            yield NewTrial(
                sample, captured_at(table, row), {"split": table.split[row]} if table.split else {}
            )

    return create_study(call, wanted.slug, wanted.name, gathered, trials, "a bundle")


def create_study(
    call: Call,
    slug: str,
    name: str | None,
    gathered: Gathered,
    trials: Callable[[OpenStudy], Iterable[NewTrial]],
    source: str,
    *,
    time_zone: str = "UTC",
) -> OpenStudy:
    """`trials` gives one for each row. What a fruit's rows have in common goes to the fruit."""
    rows_of: dict[str, list[int]] = defaultdict(list)
    for row, code in enumerate(gathered.fruit):
        rows_of[code].append(row)
    labels = {code: _shared_label(rows, gathered) for code, rows in rows_of.items()}
    attributes = {code: _shared_fields(gathered.fields, rows) for code, rows in rows_of.items()}

    try:
        protocol = _protocol_for(gathered)
    except ValidationError as error:
        raise Refusal.of_validation(error.errors()[:20]) from error
    new = NewStudy(
        slug=slug, name=name or slug, protocol=protocol, time_zone=time_zone, simulated=gathered.simulated
    )
    study = studies.create(call, new)

    def completed() -> Iterator[NewTrial]:
        for row, trial in enumerate(trials(study)):
            code, values = gathered.fruit[row], fields_of(gathered.fields, row)
            own = {key: value for key, value in values.items() if key not in attributes[code]}
            if labels[code] is None and gathered.label[row] is not None:
                own[protocol.target] = gathered.label[row]
            # So that it is known if it is sent again.
            marks = {"fingerprint": fingerprint(trial.signals), "named": {"fruit": code, "position": 1}}
            yield replace(trial, details=trial.details | marks, fields=own)

    trial_ids = storage.save(call.db, study.row.id, completed())
    plans = []
    for code, rows in rows_of.items():
        plan = [Draft(Kind.REGISTERED, data={"code": code, "fields": {}, "attributes": attributes[code]})]
        plan += [
            Draft(Kind.CAPTURED, "capture", {"trial": trial_ids[row], "position": 1, "good": True})
            for row in rows
        ]
        label = labels[code]
        plan.append(record_draft(study, "labelling", {} if label is None else {protocol.target: label}))
        plans.append(
            plan + [Draft(Kind.FLAGGED, data=dict(kept)) for kept in gathered.deviations.get(code, [])]
        )
    summary = f"Imported {plural(len(trial_ids), 'trial')} of {plural(len(plans), 'fruit')} from {source}"
    ledger.create(study, plans, summary=summary)
    return study


def _protocol_for(gathered: Gathered) -> Protocol:
    classes = sorted({label for label in gathered.label if isinstance(label, str)})
    if len(classes) > _MOST_CLASSES:
        raise Refusal(
            f"label has {len(classes):,} classes; the limit is {_MOST_CLASSES:,}. "
            "If it is a measured number, save it as floats.",
            field="label",
        )
    label = Measure(
        key=unused("label", gathered.fields),
        label="Label",
        type="choice" if classes else "number",
        options=tuple(classes),
        required=False,
    )
    capture = Capture(key="capture", label="Capture", streams=tuple(gathered.streams))
    labelling = Record(key="labelling", label="Labelling", fields=(label,))
    return Protocol(name="Data gathered elsewhere", steps=(capture, labelling), target=label.key)


def _shared_label(rows: list[int], gathered: Gathered) -> str | float | None:
    """None if it differs between the fruit's rows, as for one that was graded again as it aged."""
    labels = {gathered.label[row] for row in rows}
    return labels.pop() if len(labels) == 1 else None


def fields_of(columns: Columns, row: int) -> dict[str, Any]:
    values: dict[str, Any] = {name: column[row] for name, column in columns.items()}
    return {name: value for name, value in values.items() if value != "" and value == value}  # Not NaN.


def _shared_fields(columns: Columns, rows: list[int]) -> dict[str, Any]:
    first = fields_of(columns, rows[0])
    return {name: value for name, value in first.items() if all(columns[name][row] == value for row in rows)}


def captured_at(table: Table, row: int) -> datetime | None:
    if table.captured_unix_s is None or math.isnan(seconds := table.captured_unix_s[row]):
        return None
    if not 0 <= seconds < 2**33:
        raise Refusal(
            f"Row {row + 1} has the capture time {seconds:g}, which is not in seconds since 1970.",
            field="captured_unix_s",
        )
    return datetime.fromtimestamp(seconds, UTC)
