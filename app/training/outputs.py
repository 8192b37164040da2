"""A fit's arrays, with a row for each row of the dataset, and what they say of each fruit."""

import io
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.blobs import store
from app.core.errors import NotFound
from app.core.schema import Page
from app.datasets.models import Dataset, DatasetRow
from app.datasets.service import in_sight
from app.studies.access import OpenStudy
from app.training.models import FINISHED_FITS, Fit, Run
from app.training.schemas import RowFilter, RowResult
from app.training.scoring import decide, decide_pooled, parts_of, pools_of
from app.training.splitting import Labelled
from ml import fit as fitted
from ml.splits import PARTS, Rows, Split

Arrays = dict[str, NDArray[Any]]
ATTRIBUTION = "attribution_"


def pack(result: fitted.Fit, split: Split) -> bytes:
    """`parts` holds each row's index into `PARTS`, by the use that the model made of it."""
    parts = _as_used(parts_of(split, len(result.outputs)), result.best_epoch)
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


def row_results(db: Session, run: Run, model: str, *, fruit_of: int | None = None) -> list[RowResult]:
    """Each row's result comes from the first split that tested it, else validated it, else trained on it.

    `fruit_of` is a row, and keeps only the rows of its fruit.
    """
    rows = _RunRows(db, run, model)
    fruit = rows.data.fruit
    if fruit_of is not None and fruit_of >= len(fruit):
        raise NotFound("This run's dataset has no such row.")
    return rows.results([at for at, code in enumerate(fruit) if fruit_of is None or code == fruit[fruit_of]])


def page_of_results(db: Session, run: Run, model: str, wanted: RowFilter) -> Page[RowResult]:
    rows = _RunRows(db, run, model)
    parts = rows.parts.max(axis=0)
    numbers = [
        at
        for at in range(0 if wanted.cursor is None else wanted.cursor + 1, len(parts))
        if wanted.fruit in (None, rows.data.fruit[at]) and wanted.part in (None, PARTS[parts[at]])
    ]
    shown, following = wanted.cut(numbers, int)
    return Page(items=rows.results(shown), next=following)


class _RunRows:
    def __init__(self, db: Session, run: Run, model: str) -> None:
        done = FINISHED_FITS.where(Fit.run_id == run.id, Fit.model == model)
        self.db, self.fits = db, db.scalars(done.order_by(Fit.split)).all()
        if not self.fits:
            raise NotFound(f"This run has no finished fit of {model}.", field="model")
        self.data = Labelled.of(db, run.dataset_id)
        self.parts = np.array([_parts_in(db, fit) for fit in self.fits])

    def results(self, numbers: Sequence[int]) -> list[RowResult]:
        rows, pools = np.array(numbers, np.intp), pools_of(self.data)
        sources = self.parts.argmax(axis=0)[rows]
        found: list[RowResult] = []
        for source in np.unique(sources).tolist():
            found += _results(self.data, rows[sources == source], pools, self.fits[source], self.db)
        return sorted(found, key=lambda result: result.row)


def runs_with(study: OpenStudy, fruit_id: int, limit: int = 5) -> Sequence[tuple[int, int]]:
    """The latest runs with a result for the fruit, each with the fruit's first row in it."""
    has_result = select(Fit.id).where(Fit.run_id == Run.id, Fit.status == "done").exists()
    query = (
        select(Run.id, func.min(DatasetRow.number))
        .join(DatasetRow, DatasetRow.dataset_id == Run.dataset_id)
        .join(Dataset, Dataset.id == Run.dataset_id)
        .where(DatasetRow.fruit_id == fruit_id, has_result, in_sight(study.call))
        .group_by(Run.id)
    )
    return [(run, row) for run, row in study.call.db.execute(query.order_by(Run.id.desc()).limit(limit))]


def _as_used(parts: NDArray[np.int8], best_epoch: int | None) -> NDArray[np.int8]:
    """Only a model that stops early keeps its validation rows out of its training."""
    if best_epoch is None:
        parts[parts == PARTS.index("val")] = PARTS.index("train")
    return parts


def _parts_in(db: Session, fit: Fit) -> NDArray[np.int8]:
    assert fit.scores
    if "row_parts" not in fit.scores:
        return unpack(db, fit)["parts"]
    digits = np.frombuffer(fit.scores["row_parts"].encode(), np.int8)
    return _as_used(digits - np.int8(ord("0")), fit.scores["best_epoch"])


def _results(data: Labelled, rows: Rows, pools: Rows, fit: Fit, db: Session) -> Iterator[RowResult]:
    assert fit.scores
    arrays, classes = unpack(db, fit), fit.scores["classes"]
    outputs, has_views = arrays["outputs"], pools.max() + 1 < len(pools)
    alone, pooled = (
        [classes[one] if classes else one for one in decided.tolist()]
        for decided in (decide(outputs, classes), decide_pooled(outputs, pools, classes))
    )
    heatmaps = {
        name.removeprefix(ATTRIBUTION): arrays[name] for name in arrays if name.startswith(ATTRIBUTION)
    }
    for number in rows.tolist():
        yield RowResult(
            row=number,
            fruit=data.fruit[number],
            fruit_id=data.rows[number].fruit_id,
            position=data.rows[number].position,
            label=data.labels[number],
            predicted=alone[number],
            predicted_for_fruit=pooled[pools[number]] if has_views else None,
            probability=float(outputs[number].max()) if classes else None,
            split=fit.split,
            part=PARTS[arrays["parts"][number]],
            window_s=arrays["windows_s"][number].tolist(),
            attribution={name: scores[number].tolist() for name, scores in heatmaps.items()},
        )
