"""Puts jobs on the queue, in the same transaction as the rows that they are about."""

from collections.abc import Sequence

from procrastinate import App, SyncPsycopgConnector
from sqlalchemy.orm import Session

from app.core.database import JsonObject, driver_connection

TRAINING_QUEUE = "training"
FIT_TASK = "fit"

# Never opened: each deferral borrows the caller's connection.
_jobs = App(connector=SyncPsycopgConnector())


def queue_fits(db: Session, fit_ids: Sequence[int]) -> None:
    task = _jobs.configure_task(FIT_TASK, queue=TRAINING_QUEUE, connection=driver_connection(db))
    arguments: list[JsonObject] = [{"fit_id": fit_id} for fit_id in fit_ids]
    task.batch_defer(*arguments)
