"""A fit's arrays, with a row for each row of the dataset, and what they say of each fruit."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import func, select

from app.blobs import store
from app.core.errors import NotFound
from app.datasets import service as datasets
from app.datasets.models import DatasetRow
from app.studies.access import OpenStudy
from app.training.models import Fit, Run
from app.training.schemas import RowResult
from ml.splits import PARTS

_ATTRIBUTION = "attribution_"


def pack(
    parts: NDArray[np.int8],
    probabilities: NDArray[Any],
    windows_s: NDArray[Any],
    attribution: dict[str, NDArray[Any]],
) -> bytes:
    """`parts` holds each row's index into `PARTS`."""
    heatmaps: dict[str, Any] = {_ATTRIBUTION + name: scores for name, scores in attribution.items()}
    np.savez(file := io.BytesIO(), parts=parts, probabilities=probabilities, windows_s=windows_s, **heatmaps)
    return file.getvalue()


def row_results(study: OpenStudy, run: Run, model: str, *, only: int | None = None) -> list[RowResult]:
    """Each row's result comes from the first split that tested it, else validated it, else trained on it."""
    db = study.call.db
    done = select(Fit).where(Fit.run_id == run.id, Fit.model == model, Fit.status == "done")
    fits = db.scalars(done.order_by(Fit.split)).all()
    if not fits:
        raise NotFound(f"This run has no finished fit of {model}.", field="model")
    rows = datasets.rows_of(db, run.dataset_id)
    chosen = {}
    best_part = np.full(len(rows), -1)
    for fit in fits:
        assert fit.outputs_sha256 and fit.scores
        arrays = dict(np.load(io.BytesIO(store.get(db, fit.outputs_sha256))))
        for number in np.flatnonzero(arrays["parts"] > best_part).tolist():
            if only in (None, number):
                chosen[number] = (fit.split, fit.scores["classes"], arrays)
        best_part = np.maximum(best_part, arrays["parts"])
    return [_result(rows[number], *source) for number, source in chosen.items()]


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


def _result(row: DatasetRow, split: int, classes: list[str], arrays: dict[str, NDArray[Any]]) -> RowResult:
    probabilities = arrays["probabilities"][row.number]
    return RowResult(
        row=row.number,
        fruit=row.code,
        fruit_id=row.fruit_id,
        label=row.label,
        predicted=classes[probabilities.argmax()],
        probability=float(probabilities.max()),
        split=split,
        part=PARTS[arrays["parts"][row.number]],
        window_s=arrays["windows_s"][row.number].tolist(),
        attribution={
            name.removeprefix(_ATTRIBUTION): scores[row.number].tolist()
            for name, scores in arrays.items()
            if name.startswith(_ATTRIBUTION)
        },
    )
