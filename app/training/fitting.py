"""One job: fit a model on a split, and store what came of it. Only workers import this."""

import time
from dataclasses import asdict

from sqlalchemy import Engine
from sqlalchemy.orm import Session

from app.blobs import store
from app.core.database import JsonObject
from app.features.store import FeatureStore
from app.jobs.attempts import Cancelled, attempt, has_ended, publish
from app.training import outputs, scoring
from app.training.loading import bundle_of
from app.training.models import Fit, Run
from app.training.schemas import Recipe
from app.training.splitting import Labelled, seed_for
from ml import fit as fitted
from ml import training
from ml.images.cache import stored_in
from ml.recipe import ModelSpec, Schedule
from ml.signals import Sample
from ml.splits import Split

_REPORT_EVERY_S = 0.7


def run_fit(engine: Engine, fit_id: int) -> None:
    with Session(engine, expire_on_commit=False) as db:
        fit = db.get_one(Fit, fit_id)
        run = db.get_one(Run, fit.run_id)
        if not run.cancelled:
            attempt(db, fit, run.study_id, lambda: _fit(engine, db, run, fit))


def train(
    data: Labelled,
    samples: list[Sample],
    run: Run,
    model: str,
    number: int,
    on_epoch: fitted.OnEpoch = None,
    on_work: fitted.OnWork = None,
) -> tuple[Split, fitted.Fit]:
    recipe = Recipe.model_validate(run.recipe)
    split, schedule = (
        data.split(recipe, number),
        Schedule(recipe.max_epochs, recipe.patience, recipe.fine_tune),
    )
    spec, seed = ModelSpec.parse(model), seed_for(recipe.seed, number)
    result = training.fit_split(
        samples,
        data.labels,
        split,
        spec,
        schedule,
        seed=seed,
        fruit=data.fruit,
        on_epoch=on_epoch,
        on_work=on_work,
    )
    return split, result


def _fit(engine: Engine, db: Session, run: Run, fit: Fit) -> None:
    data = Labelled.of(db, run.dataset_id)
    fit.preparing = "loading the dataset and the model"
    db.commit()
    history: list[JsonObject] = []
    started = reported = time.monotonic()

    def report(preparing: str | None) -> None:
        nonlocal reported
        if time.monotonic() - reported > _REPORT_EVERY_S:
            reported = time.monotonic()
            db.refresh(run)
            if run.cancelled or has_ended(db, fit):
                raise Cancelled
            fit.preparing, fit.epochs, fit.history = preparing, len(history), history.copy()
            publish(db, run.study_id)

    def note(epoch: fitted.Epoch) -> None:
        history.append(asdict(epoch))
        report(None)

    _, samples = bundle_of(engine, data.dataset.bundle_sha256)
    # Only here, so that the store holds a dataset's images and never a prediction's or a masked one.
    with stored_in(FeatureStore(engine, report)):
        split, result = train(data, samples, run, fit.model, fit.split, note, report)
    fit.preparing, fit.epochs, fit.history = None, len(history), history
    fit.scores = scoring.score_fit(data, split, result.outputs) | {
        "best_epoch": result.best_epoch,
        "description": result.description,
        "seconds": time.monotonic() - started,
        "versions": training.library_versions(),
    }
    fit.outputs_sha256 = store.put(db, outputs.pack(result, split))
    fit.model_sha256 = store.put(db, result.model.save())
