"""Puts jobs on the queue, in the same transaction as the rows that they are about."""

from collections.abc import Sequence
from enum import Enum

from procrastinate import App, SyncPsycopgConnector
from sqlalchemy.orm import Session

from app.core.database import JsonObject, driver_connection

TRAINING, VERDICTS = "training", "verdicts"

# Never opened: each deferral borrows the caller's connection.
_jobs = App(connector=SyncPsycopgConnector())


class Task(Enum):
    """Each has its queue, its priority there, and the function that takes an engine and a row's id."""

    FIT = (TRAINING, 0, "app.training.fitting:run_fit")
    # Someone is waiting at a page for these, and they are short beside a whole run.
    ANALYSE = (TRAINING, 1, "app.analyses.jobs:run_analysis")
    WARM_UP = (VERDICTS, 0, "app.verdicts.predictor:warm_up")
    PREDICT = (VERDICTS, 0, "app.verdicts.predictor:run_prediction")

    def __init__(self, queue: str, priority: int, function: str) -> None:
        self.queue, self.priority, self.function = queue, priority, function


def defer(db: Session, task: Task, row_ids: Sequence[int]) -> None:
    connection = driver_connection(db)
    arguments: list[JsonObject] = [{"row_id": row_id} for row_id in row_ids]
    _jobs.configure_task(
        task.name, queue=task.queue, priority=task.priority, connection=connection
    ).batch_defer(*arguments)
