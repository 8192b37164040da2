import errno

import pytest
from sqlalchemy.orm import Session

from app.core.database import DATABASE_OUTAGES, run_sql
from app.jobs.attempts import attempt
from app.training.models import Fit, Run
from tests.support.bundles import frozen, npz, series
from tests.support.jobs import take_jobs
from tests.support.lab import ok


@pytest.fixture
def try_fit(lab, admin):
    """Makes an attempt at one and the same fit, with any work. Gives its status and error."""
    recipe = {"dataset": frozen(admin.api, npz(**series()))["id"], "models": ["cnn"], "splits": 1}
    [view] = ok(admin.api.post("/runs", json=recipe))["fits"]
    take_jobs(lab)

    def run(work):
        with Session(lab.app.state.lab.engine, expire_on_commit=False) as db:
            fit = db.get_one(Fit, view["id"])
            attempt(db, fit, db.get_one(Run, fit.run_id).study_id, lambda: work(db))
            return fit.status, fit.error

    return run


def test_outages_do_not_count_as_deaths_of_the_worker(try_fit):
    for _ in range(6):
        with pytest.raises(DATABASE_OUTAGES):
            try_fit(lambda db: run_sql(db, "SELECT pg_terminate_backend(pg_backend_pid())", {}))
    assert try_fit(lambda db: None) == ("done", None)


def test_a_job_that_finds_no_room_says_so(try_fit):
    def write(db):
        raise OSError(errno.ENOSPC, "No space left on device")

    assert try_fit(write) == ("failed", "The disk that holds the server's temporary folder is full.")
