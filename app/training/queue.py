"""Puts jobs on the queue, in the same transaction as the rows that they are about."""

from collections.abc import Sequence

import psycopg
from procrastinate import App, SyncPsycopgConnector
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from app.core.database import JsonObject, driver_connection

TRAINING_QUEUE = "training"
FIT_TASK = "fit"
# A job is tried again after these. Blobs are read past SQLAlchemy, and so raise the driver's own.
DATABASE_OUTAGES = (OperationalError, psycopg.OperationalError)

# Never opened: each deferral borrows the caller's connection.
_jobs = App(connector=SyncPsycopgConnector())


def queue_fits(db: Session, fit_ids: Sequence[int]) -> None:
    task = _jobs.configure_task(FIT_TASK, queue=TRAINING_QUEUE, connection=driver_connection(db))
    arguments: list[JsonObject] = [{"fit_id": fit_id} for fit_id in fit_ids]
    task.batch_defer(*arguments)
