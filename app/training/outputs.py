"""A fit's arrays, with a row for each row of the dataset, and what they say of each fruit."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.blobs import store
from app.core.errors import NotFound
from app.datasets.models import DatasetRow
from app.studies.access import OpenStudy
from app.training.models import Fit, Run
from app.training.schemas import RowResult
from app.training.scoring import decide
from app.training.splitting import Labelled
from ml import fit as fitted
from ml.splits import PARTS, Split

Arrays = dict[str, NDArray[Any]]
ATTRIBUTION = "attribution_"


def pack(result: fitted.Fit, split: Split) -> bytes:
    """`parts` holds each row's index into `PARTS`, by the use that the model made of it."""
    parts = np.zeros(len(result.outputs), np.int8)
    for index, part in enumerate(PARTS):
        parts[getattr(split, part)] = index
    # Only a model that stops early keeps its validation rows out of its training.
    if result.best_epoch is None:
        parts[split.val] = PARTS.index("train")
    heatmaps: dict[str, Any] = {
        ATTRIBUTION + name: scores for name, scores in (result.attribution or {}).items()
    }
    np.savez(
        file := io.BytesIO(), parts=parts, outputs=result.outputs, windows_s=result.windows_s, **heatmaps
    )
    return file.getvalue()


def unpack(db: Session, fit: Fit) -> Arrays:
    assert fit.outputs_sha256
    return dict(np.load(io.BytesIO(store.get(db, fit.outputs_sha256))))


def row_results(db: Session, run: Run, model: str, *, only: int | None = None) -> list[RowResult]:
    """Each row's result comes from the first split that tested it, else validated it, else trained on it."""
    done = select(Fit).where(Fit.run_id == run.id, Fit.model == model, Fit.status == "done")
    if not (fits := db.scalars(done.order_by(Fit.split)).all()):
        raise NotFound(f"This run has no finished fit of {model}.", field="model")
    data = Labelled.of(db, run.dataset_id)
    chosen = {}
    best_part = np.full(len(data.rows), -1)
    for fit in fits:
        arrays = unpack(db, fit)
        for number in np.flatnonzero(arrays["parts"] > best_part).tolist():
            if only in (None, number):
                chosen[number] = (fit, arrays)
        best_part = np.maximum(best_part, arrays["parts"])
    if not chosen:
        raise NotFound("This run's dataset has no such row.")
    return [_result(data, number, *source) for number, source in chosen.items()]


def runs_with(study: OpenStudy, fruit_id: int, limit: int = 5) -> Sequence[tuple[int, int]]:
    """The latest runs with a result for the fruit, each with the fruit's first row in it."""
    has_result = select(Fit.id).where(Fit.run_id == Run.id, Fit.status == "done").exists()
    query = (
        select(Run.id, func.min(DatasetRow.number))
        .join(DatasetRow, DatasetRow.dataset_id == Run.dataset_id)
        .where(DatasetRow.fruit_id == fruit_id, has_result)
        .group_by(Run.id)
    )
    return [(run, row) for run, row in study.call.db.execute(query.order_by(Run.id.desc()).limit(limit))]


def _result(data: Labelled, number: int, fit: Fit, arrays: Arrays) -> RowResult:
    assert fit.scores
    outputs, classes = arrays["outputs"][number], fit.scores["classes"]
    [decided] = decide(outputs[None], classes)
    return RowResult(
        row=number,
        fruit=data.fruit[number],
        fruit_id=data.rows[number].fruit_id,
        label=data.labels[number],
        predicted=classes[decided] if classes else float(decided),
        probability=float(outputs.max()) if classes else None,
        split=fit.split,
        part=PARTS[arrays["parts"][number]],
        window_s=arrays["windows_s"][number].tolist(),
        attribution={
            name.removeprefix(ATTRIBUTION): scores[number].tolist()
            for name, scores in arrays.items()
            if name.startswith(ATTRIBUTION)
        },
    )
