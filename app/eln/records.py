"""What goes into the archive: a record of the study, and one of each fruit, with their files."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from io import BytesIO
from typing import Any

from sqlalchemy import select

from app.blobs import store
from app.chambers.models import ChamberLog
from app.exports.signal_files import image_file, lines_csv
from app.fruit import timeline
from app.fruit.events import Kind
from app.fruit.models import Fruit
from app.fruit.schemas import EventView
from app.protocols.fields import show_value
from app.sheets.exporting import Export, export
from app.sheets.writing import Written, write_csv
from app.studies.access import OpenStudy
from app.trials import storage
from app.trials.models import Trial

File = tuple[str, bytes]
_FRUIT_AT_A_TIME = 200


@dataclass(frozen=True)
class Value:
    key: str
    name: str
    value: Any
    unit: str | None = None


@dataclass(frozen=True)
class Record:
    folder: str
    name: str
    genre: str
    author: str
    created_at: datetime
    values: list[Value]
    files: Iterator[File]
    remarks: list[str] = field(default_factory=list)
    keywords: list[str] = field(default_factory=list)


def records_of(study: OpenStudy) -> Iterator[Record]:
    """Each record's files must be taken before the next record is."""
    protocol, linked = study.protocol, set[int]()
    query = select(Fruit).where(Fruit.study_id == study.row.id).order_by(Fruit.id)
    for some in study.call.db.scalars(query.execution_options(yield_per=_FRUIT_AT_A_TIME)).partitions():
        timelines = timeline.timelines(study, [fruit.id for fruit in some])
        trials = storage.find(study.call.db, (link["id"] for fruit in some for link in fruit.trials))
        linked |= trials.keys()
        for fruit in some:
            events = timelines[fruit.id]
            remarks = [f"{fruit.code} {one['message']}. {one['reason'] or ''}" for one in fruit.deviations]
            yield Record(
                f"fruit-{fruit.id}-{fruit.code}",
                fruit.code,
                "sample",
                events[0].by,
                events[0].at,
                _values_of(study, fruit),
                _files_of(study, fruit, events, trials),
                remarks,
                [name for name in (fruit.group, fruit.batch) if name],
            )
    values = [
        Value("protocol", "Protocol", protocol.name),
        Value("time_zone", "Time zone", study.row.time_zone),
    ]
    files, author = _study_files(study, linked), study.call.actor.name
    yield Record(
        "study",
        study.row.name,
        "experiment",
        author,
        study.row.created_at,
        values,
        files,
        [protocol.description],
    )


def _values_of(study: OpenStudy, fruit: Fruit) -> list[Value]:
    protocol = study.protocol
    values = [
        Value("group", "Group", fruit.group),
        Value("batch", "Batch", fruit.batch),
        Value("stage", "Stage", protocol.stage_labels[fruit.stage]),
        *(
            Value(f"{hold.key}_hours", hold.label, fruit.hold_hours.get(hold.key), "h")
            for hold in protocol.holds
        ),
        *(Value(key, one.label, fruit.fields.get(key), one.unit) for key, one in protocol.measures.items()),
        *(
            Value(f"attributes.a{n}", name, value)
            for n, (name, value) in enumerate(fruit.attributes.items(), 1)
        ),
    ]
    return [one for one in values if show_value(one.value)]


def _files_of(
    study: OpenStudy, fruit: Fruit, events: Sequence[EventView], trials: dict[int, Any]
) -> Iterator[File]:
    headings = ["entry", "happened", "what", "reason", "entered by", "entered", "in force"]
    rows: Iterator[list[Written]] = (
        [
            float(one.seq),
            one.at.isoformat(),
            one.description,
            one.reason or "",
            one.by,
            one.entered_at.isoformat(),
            show_value(one.in_force),
        ]
        for one in events
    )
    write_csv(file := BytesIO(), headings, rows, untyped_from=len(headings))
    yield "timeline.csv", file.getvalue()
    for event in (event for event in events if event.kind == Kind.PHOTOGRAPHED and event.in_force):
        extension = event.data["media_type"].removeprefix("image/")
        yield f"photo-{event.seq}.{extension}", store.get(study.call.db, event.data["sha256"])
    yield from _trial_files(study, [trials[link["id"]] for link in fruit.trials], fruit.trials)


def _trial_files(
    study: OpenStudy, trials: Sequence[Trial], links: Sequence[dict[str, Any]]
) -> Iterator[File]:
    """A picture that came as a file goes as that file, which is smaller and holds more."""
    db = study.call.db
    for trial, link, signals in zip(trials, links, storage.signals_of(db, trials), strict=True):
        stem, original = f"trial-{trial.id}", trial.details.get("file")
        facts = {"captured_at": trial.captured_at and trial.captured_at.isoformat(), "fields": trial.fields}
        yield f"{stem}.json", json.dumps(link | facts | trial.details, indent=1, ensure_ascii=False).encode()
        for number, (name, signal) in enumerate(signals.items(), 1):
            if signal.is_image and original:
                yield f"{stem}-{number}-{original['name']}", store.get(db, original["sha256"])
            else:
                extension, data = image_file(signal) if signal.is_image else ("csv", lines_csv([signal]))
                yield f"{stem}-{number}-{name}.{extension}", data


def _study_files(study: OpenStudy, linked: set[int]) -> Iterator[File]:
    db, here = study.call.db, {"study_id": study.row.id}
    for number, version in enumerate(study.versions, 1):
        yield f"protocol-{number}.json", version.model_dump_json(indent=1).encode()
    with export(study, Export(format="csv")) as sheet:
        sheet.seek(0)
        yield "fruit.csv", sheet.read()
    for log in db.scalars(select(ChamberLog).filter_by(**here).order_by(ChamberLog.id)).all():
        yield f"chamber-{log.id}-{log.file_name}", store.get(db, log.file_sha256)
    # References, and grasps of the reference object.
    others = sorted(set(db.scalars(select(Trial.id).filter_by(**here))) - linked)
    trials = list(storage.find(db, others).values())
    yield from _trial_files(study, trials, [{"id": trial.id} for trial in trials])
