"""One job: fit a model on a split, and store what came of it. Only workers import this."""

import logging
import time
from dataclasses import asdict
from functools import lru_cache
from tempfile import TemporaryFile

import numpy as np
from sqlalchemy import Engine
from sqlalchemy.orm import Session

from app.blobs import store
from app.datasets import service as datasets
from app.datasets.models import Dataset
from app.live import news
from app.training import outputs, queue, splitting
from app.training.models import Fit, Run
from ml import metrics, training
from ml.bundle import open_bundle
from ml.errors import Untrainable
from ml.fit import Epoch
from ml.fit import Fit as Fitted
from ml.networks.network import use_threads
from ml.recipe import ModelSpec, Schedule
from ml.signals import Sample
from ml.splits import PARTS, Split

log = logging.getLogger(__name__)
# Workers run side by side, one to a core, which also makes the numbers repeatable.
use_threads(1)
_REPORT_EVERY_S = 0.7
_MOST_STARTS = 5


class _Cancelled(Exception):
    pass


def run_fit(engine: Engine, fit_id: int) -> None:
    with Session(engine, expire_on_commit=False) as db:
        fit = db.get_one(Fit, fit_id)
        run = db.get_one(Run, fit.run_id)
        if run.cancelled or fit.status in ("done", "failed"):
            return
        fit.status, fit.starts = "running", fit.starts + 1
        try:
            _publish(db, run)
            if fit.starts > _MOST_STARTS:
                raise Untrainable(f"Its worker died {_MOST_STARTS} times, perhaps for lack of memory.")
            _fit(engine, db, run, fit)
        except _Cancelled:
            return
        except queue.DATABASE_OUTAGES:
            raise  # The queue tries again once the database is back.
        except Exception as error:
            if not isinstance(error, Untrainable):
                log.exception("Fit %d failed", fit_id)
            db.rollback()
            fit.status, fit.error = "failed", str(error)[:500] or type(error).__name__
        _publish(db, run)


def _fit(engine: Engine, db: Session, run: Run, fit: Fit) -> None:
    rows = datasets.rows_of(db, run.dataset_id)
    bundle_sha256 = db.get_one(Dataset, run.dataset_id).bundle_sha256
    db.commit()
    labels = [row.label for row in rows]
    seed = splitting.seed_for(run.recipe["seed"], fit.split)
    split = splitting.split_of(rows, seed)
    history: list[Epoch] = []
    started = reported = time.monotonic()

    def report(epoch: Epoch) -> None:
        nonlocal reported
        history.append(epoch)
        fit.epochs = epoch.number
        if time.monotonic() - reported > _REPORT_EVERY_S:
            reported = time.monotonic()
            fit.history = [asdict(epoch) for epoch in history]
            db.refresh(run)
            if run.cancelled:
                raise _Cancelled
            _publish(db, run)

    schedule = Schedule(run.recipe["max_epochs"], run.recipe["patience"])
    samples = _samples(engine, bundle_sha256)
    result = training.fit_split(
        samples, labels, split, ModelSpec.parse(fit.model), schedule, seed=seed, on_epoch=report
    )
    fit.status, fit.history = "done", [asdict(epoch) for epoch in history]
    _keep(db, fit, result, labels, split, time.monotonic() - started)


def _keep(db: Session, fit: Fit, result: Fitted, labels: list[str], split: Split, seconds: float) -> None:
    truth = np.searchsorted(result.model.classes or [], labels)
    predicted = result.outputs.argmax(axis=1)
    parts = np.zeros(len(labels), np.int8)
    confusion = {}
    for index, part in enumerate(PARTS):
        rows = getattr(split, part)
        parts[rows] = index
        confusion[part] = metrics.confusion_matrix(
            truth[rows], predicted[rows], len(result.model.classes or [])
        ).tolist()
    fit.scores = {
        "classes": result.model.classes or [],
        "confusion": confusion,
        "best_epoch": result.best_epoch,
        "seconds": seconds,
        "versions": training.library_versions(),
    }
    arrays = outputs.pack(parts, result.outputs, result.windows_s, result.attribution or {})
    fit.outputs_sha256, fit.model_sha256 = store.put(db, arrays), store.put(db, result.model.save())


@lru_cache(maxsize=1)
def _samples(engine: Engine, bundle_sha256: str) -> list[Sample]:
    with TemporaryFile() as file:
        file.writelines(store.stream(engine, bundle_sha256))
        file.seek(0)
        with open_bundle(file) as bundle:
            return list(bundle.samples())


def _publish(db: Session, run: Run) -> None:
    news.announce(db, news.study_topic(run.study_id), "run")
    db.commit()
