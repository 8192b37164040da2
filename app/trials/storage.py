"""Trials in and out of the database. A trial's arrays lie end to end in one blob."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.blobs import store
from app.core.database import ROWS_PER_STATEMENT, JsonObject, has_id_in, insert_rows, run_sql
from app.trials.models import Trial
from ml.signals import Sample, Signal

Item = TypeVar("Item")

_BATCH_BYTES = 4 * 2**20
_SLICE_BYTES = 8 * 2**20
_AXES = ("time_s", "wavelength_nm")
_AXIS_TYPE = np.dtype("<f8")


@dataclass(frozen=True)
class NewTrial:
    signals: Sample
    captured_at: datetime | None
    details: JsonObject = field(default_factory=dict)
    fields: JsonObject = field(default_factory=dict)


def save(db: Session, study_id: int, trials: Iterable[NewTrial]) -> list[int]:
    """Gives ascending ids in the order of `trials`, of which only a few are in memory at a time."""
    ids: list[int] = []
    for some in slices(trials, ROWS_PER_STATEMENT, lambda trial: bytes_of(trial.signals)):
        numbered = dict(zip(new_ids(db, len(some)), some, strict=True))
        insert(db, study_id, numbered)
        ids += numbered
    return ids


def new_ids(db: Session, count: int) -> list[int]:
    query = "SELECT nextval('trial_id_seq') FROM generate_series(1, %(count)s::integer)"
    return sorted(row.nextval for row in run_sql(db, query, {"count": count}))


def insert(db: Session, study_id: int, trials: Mapping[int, NewTrial]) -> None:
    """Takes them by their `new_ids`."""
    encoded = [_encode(trial.signals) for trial in trials.values()]
    hashes = store.put_many(db, (blob for _, blob in encoded))
    rows = [
        {"id": trial_id, "study_id": study_id, "layout": layout, "signals_sha256": sha256}
        | {"captured_at": trial.captured_at, "details": trial.details, "fields": trial.fields}
        for (trial_id, trial), (layout, _), sha256 in zip(trials.items(), encoded, hashes, strict=True)
    ]
    insert_rows(db, Trial, rows)


def slices(items: Iterable[Item], most: int, size: Callable[[Item], int]) -> Iterator[list[Item]]:
    """Each ends at `most` items, or once their `size` in bytes is as much as should be in memory."""
    some: list[Item] = []
    pending_bytes = 0
    for item in items:
        some.append(item)
        if (pending_bytes := pending_bytes + size(item)) > _SLICE_BYTES or len(some) == most:
            yield some
            some, pending_bytes = [], 0
    if some:
        yield some


def bytes_of(signals: Sample) -> int:
    return sum(signal.values.nbytes for signal in signals.values())


def find(db: Session, ids: Iterable[int]) -> dict[int, Any]:
    """Plain rows by id: many thousands of mapped objects would be slow."""
    query = select(Trial.__table__).where(has_id_in(Trial.id, ids))
    return {row.id: row for row in db.execute(query)}


def signals_of(db: Session, trials: Sequence[Trial]) -> Iterator[dict[str, Signal]]:
    start = 0
    while start < len(trials):
        end, pending_bytes = start, 0
        while end < len(trials) and pending_bytes < _BATCH_BYTES:
            pending_bytes += sum(_values_bytes(stream) for stream in trials[end].layout)
            end += 1
        blobs = store.get_many(db, [trial.signals_sha256 for trial in trials[start:end]])
        for trial in trials[start:end]:
            yield _decode(trial.layout, blobs.get(trial.signals_sha256, b""))
        start = end


def samples_of(db: Session, rows: Sequence[Sequence[Trial]]) -> Iterator[Sample]:
    """Each row's trials, joined."""
    signals = signals_of(db, [trial for row in rows for trial in row])
    for row in rows:
        yield {name: signal for sample in islice(signals, len(row)) for name, signal in sample.items()}


def _encode(signals: Sample) -> tuple[list[JsonObject], bytes]:
    layout, arrays = [], []
    for name, signal in signals.items():
        axis = next((axis for axis in _AXES if getattr(signal, axis) is not None), None)
        shape, dtype = signal.values.shape, signal.values.dtype.str
        layout.append({"name": name, "dtype": dtype, "shape": shape, "rate_hz": signal.rate_hz, "axis": axis})
        arrays.append(signal.values)
        if axis:
            arrays.append(np.asarray(getattr(signal, axis), _AXIS_TYPE))
    return layout, b"".join(array.tobytes() for array in arrays)


def _decode(layout: list[JsonObject], blob: bytes) -> dict[str, Signal]:
    signals, offset = {}, 0
    for stream in layout:
        shape = stream["shape"]
        values = np.frombuffer(blob, stream["dtype"], math.prod(shape), offset).reshape(shape)
        offset += values.nbytes
        axes: dict[str, NDArray[np.float64]] = {}
        if stream["axis"]:
            axes[stream["axis"]] = np.frombuffer(blob, _AXIS_TYPE, shape[0], offset)
            offset += shape[0] * _AXIS_TYPE.itemsize
        signals[stream["name"]] = Signal(values, stream["rate_hz"], **axes)
    return signals


def _values_bytes(stream: JsonObject) -> int:
    return int(math.prod(stream["shape"]) * np.dtype(stream["dtype"]).itemsize)
