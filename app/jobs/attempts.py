"""The state that every job's row has, and one attempt at a job."""

import logging
import time
from collections.abc import Callable

from sqlalchemy.orm import Mapped, Session, mapped_column
from sqlalchemy.orm.attributes import flag_modified

from app.core.database import DATABASE_OUTAGES
from app.live import news
from app.runtime.disk import lack_of_room
from ml.errors import Untrainable

log = logging.getLogger(__name__)
UNFINISHED = ("queued", "running")
_MOST_STARTS = 5
_RETRY_AFTER_S = 2
# A lost connection, a server that stops or starts, and a full disk. Any other may be the job's own doing.
_NO_FAULT_OF_THE_JOB = ("08", "57P", "53100")


class Cancelled(Exception):
    """Ends an attempt, and leaves its row as it is."""


class JobState:
    # queued, running, done or failed
    status: Mapped[str] = mapped_column(default="queued")
    starts: Mapped[int] = mapped_column(default=0)
    error: Mapped[str | None]


def attempt(db: Session, job: JobState, study_id: int, work: Callable[[], None]) -> None:
    """A job that has ended is not done again, however often the queue hands it out."""
    if has_ended(db, job):
        return
    job.status, job.starts = "running", job.starts + 1
    publish(db, study_id)
    try:
        if job.starts > _MOST_STARTS:
            raise Untrainable(f"Its worker died {_MOST_STARTS} times, perhaps for lack of memory.")
        work()
        job.status, job.error = "done", None
        flag_modified(job, "error")  # Another attempt may have set it since the row was read.
        db.flush()
    except Cancelled:
        return
    except DATABASE_OUTAGES as outage:
        if (getattr(getattr(outage, "orig", outage), "sqlstate", None) or "08").startswith(
            _NO_FAULT_OF_THE_JOB
        ):
            through_outages(lambda: _take_back_start(db, job))
        raise  # The worker tries again.
    except Exception as error:
        db.rollback()
        if has_ended(db, job):
            return
        job.status, job.error = "failed", cause_of(error)
    publish(db, study_id)


def through_outages(work: Callable[[], None]) -> None:
    while True:
        try:
            return work()
        except DATABASE_OUTAGES as outage:
            log.warning("A job waits for the database: %s", str(outage).partition("\n")[0])
            time.sleep(_RETRY_AFTER_S)


def _take_back_start(db: Session, job: JobState) -> None:
    # The connection may have broken past SQLAlchemy, and would then fail to roll back.
    db.invalidate()
    db.add(job)
    db.expire(job)
    if not has_ended(db, job):
        job.starts -= 1
    db.commit()


def has_ended(db: Session, job: JobState) -> bool:
    """Locks the row. A worker that only seemed dead may be on the same job as the one that took over."""
    db.refresh(job, ["status", "starts", "error"], with_for_update=True)
    return job.status not in UNFINISHED


def cause_of(error: Exception) -> str:
    if not isinstance(error, Untrainable):
        log.exception("A job failed")
    return lack_of_room(error) or str(error)[:500] or type(error).__name__


def publish(db: Session, study_id: int) -> None:
    news.announce(db, news.study_topic(study_id), "run")
    db.commit()
