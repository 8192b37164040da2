import shutil
from datetime import datetime, timedelta

from pydantic import Field
from sqlalchemy import func, select, text

from app.backups.models import BackupTaken
from app.core.call import Call, Role
from app.core.schema import Output
from app.runtime.disk import data_disk
from app.stations.schemas import StationView
from app.stations.service import list_stations

STALE_AFTER = timedelta(days=2)
_LEAST_FREE_BYTES = 2 * 2**30
_BACKUPS_SHOWN = 10
_WORKERS = text("SELECT count(*) FROM procrastinate_workers WHERE last_heartbeat > now() - interval '20 s'")
_JOBS = text(
    "SELECT status::text, count(*) AS jobs FROM procrastinate_jobs "
    "WHERE status IN ('todo', 'doing') GROUP BY 1"
)


class BackupView(Output):
    at: datetime
    path: str
    size_bytes: int | None
    shares_disk: bool
    error: str | None


class Health(Output):
    warnings: list[str]
    database_bytes: int
    disk_free_bytes: int | None = Field(description="Null for an outside database, whose disk can't be seen.")
    workers: int = Field(description="The predictor counts as one.")
    jobs_waiting: int
    jobs_running: int
    backups: list[BackupView] = Field(description="The latest tries.")
    stations: list[StationView]


def health(call: Call) -> Health:
    call.actor.must_be(Role.ADMIN)
    call.actor.must_be_unlimited()
    db = call.db
    jobs, workers = {row.status: row.jobs for row in db.execute(_JOBS)}, db.execute(_WORKERS).scalar_one()
    backups = db.scalars(select(BackupTaken).order_by(BackupTaken.id.desc()).limit(_BACKUPS_SHOWN))
    return Health(
        warnings=warnings(call) + ["No worker is running, so no run or verdict goes ahead."] * (not workers),
        database_bytes=db.execute(select(func.pg_database_size(func.current_database()))).scalar_one(),
        disk_free_bytes=_free_bytes(),
        workers=workers,
        jobs_waiting=jobs.get("todo", 0),
        jobs_running=jobs.get("doing", 0),
        backups=[BackupView.model_validate(one) for one in backups],
        stations=list_stations(call),
    )


def warnings(call: Call) -> list[str]:
    """Of what could lose data. Only an admin gets any."""
    if not call.actor.is_a(Role.ADMIN):
        return []
    latest = select(BackupTaken).order_by(BackupTaken.id.desc()).limit(1)
    tried, taken = call.db.scalar(latest), call.db.scalar(latest.where(BackupTaken.error.is_(None)))
    elsewhere = call.db.scalar(latest.where(BackupTaken.error.is_(None), ~BackupTaken.shares_disk))
    found = [f"The last backup failed. {tried.error}"] if tried and tried.error else []
    if taken is None:
        found.append("This lab has no backup yet.")
    elif (age := call.now() - taken.at) > STALE_AFTER:
        found.append(f"The last backup is {age.days} days old.")
    if taken and taken.shares_disk and not (elsewhere and call.now() - elsewhere.at <= STALE_AFTER):
        found.append(
            "The backups are on the same disk as the data. Give fruitlab serve a --backup-dir elsewhere."
        )
    if (free_bytes := _free_bytes()) is not None and free_bytes < _LEAST_FREE_BYTES:
        found.append(f"The data's disk has only {free_bytes // 2**20:,} MiB free.")
    return found


def _free_bytes() -> int | None:
    return shutil.disk_usage(folder).free if (folder := data_disk()) else None
