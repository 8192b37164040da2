"""The state that every job's row has, and one attempt at a job."""

import logging
from collections.abc import Callable

from sqlalchemy.orm import Mapped, Session, mapped_column

from app.core.database import DATABASE_OUTAGES
from app.live import news
from ml.errors import Untrainable

log = logging.getLogger(__name__)
UNFINISHED = ("queued", "running")
_MOST_STARTS = 5


class Cancelled(Exception):
    """Ends an attempt, and leaves its row as it is."""


class JobState:
    # queued, running, done or failed
    status: Mapped[str] = mapped_column(default="queued")
    starts: Mapped[int] = mapped_column(default=0)
    error: Mapped[str | None]


def attempt(db: Session, job: JobState, study_id: int, work: Callable[[], None]) -> None:
    """A job that has ended is not done again, however often the queue hands it out."""
    if job.status not in UNFINISHED:
        return
    job.status, job.starts = "running", job.starts + 1
    try:
        publish(db, study_id)
        if job.starts > _MOST_STARTS:
            raise Untrainable(f"Its worker died {_MOST_STARTS} times, perhaps for lack of memory.")
        work()
        job.status = "done"
        db.flush()
    except Cancelled:
        return
    except DATABASE_OUTAGES:
        raise  # The queue tries again once the database is back.
    except Exception as error:
        db.rollback()
        job.status, job.error = "failed", cause_of(error)
    publish(db, study_id)


def cause_of(error: Exception) -> str:
    if not isinstance(error, Untrainable):
        log.exception("A job failed")
    return str(error)[:500] or type(error).__name__


def publish(db: Session, study_id: int) -> None:
    news.announce(db, news.study_topic(study_id), "run")
    db.commit()
