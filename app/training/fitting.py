"""One job: fit a model on a split, and store what came of it. Only workers import this."""

import time
from dataclasses import asdict

from sqlalchemy import Engine
from sqlalchemy.orm import Session

from app.blobs import store
from app.jobs.attempts import Cancelled, attempt, has_ended, publish
from app.training import outputs, scoring
from app.training.loading import bundle_of
from app.training.models import Fit, Run
from app.training.schemas import Recipe
from app.training.splitting import Labelled, seed_for
from ml import fit as fitted
from ml import training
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
    data: Labelled, samples: list[Sample], run: Run, model: str, number: int, on_epoch: fitted.OnEpoch = None
) -> tuple[Split, fitted.Fit]:
    recipe = Recipe.model_validate(run.recipe)
    split, schedule = data.split(recipe, number), Schedule(recipe.max_epochs, recipe.patience)
    spec, seed = ModelSpec.parse(model), seed_for(recipe.seed, number)
    result = training.fit_split(
        samples, data.labels, split, spec, schedule, seed=seed, fruit=data.fruit, on_epoch=on_epoch
    )
    return split, result


def _fit(engine: Engine, db: Session, run: Run, fit: Fit) -> None:
    data = Labelled.of(db, run.dataset_id)
    db.commit()
    history = []
    started = reported = time.monotonic()

    def report(epoch: fitted.Epoch) -> None:
        nonlocal reported
        history.append(asdict(epoch))
        if time.monotonic() - reported > _REPORT_EVERY_S:
            reported = time.monotonic()
            db.refresh(run)
            if run.cancelled or has_ended(db, fit):
                raise Cancelled
            fit.epochs, fit.history = epoch.number, history.copy()
            publish(db, run.study_id)

    split, result = train(
        data, bundle_of(engine, data.dataset.bundle_sha256)[1], run, fit.model, fit.split, report
    )
    fit.epochs, fit.history = len(history), history
    fit.scores = scoring.score_fit(data, split, result.outputs) | {
        "best_epoch": result.best_epoch,
        "description": result.description,
        "seconds": time.monotonic() - started,
        "versions": training.library_versions(),
    }
    fit.outputs_sha256 = store.put(db, outputs.pack(result, split))
    fit.model_sha256 = store.put(db, result.model.save())
