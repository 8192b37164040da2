import pkgutil

from sqlalchemy import text

from app.jobs.queue import Task


def take_jobs(lab):
    with lab.transaction() as work:
        taken = work.db.execute(text("DELETE FROM procrastinate_jobs RETURNING id, task_name, args"))
        return sorted(taken.all())


def work_off(lab):
    """Does the queued jobs in the test's own process, since no worker runs beside the shared lab."""
    jobs = take_jobs(lab)
    for _, task, arguments in jobs:
        pkgutil.resolve_name(Task[task].function)(lab.app.state.lab.engine, arguments["row_id"])
    return len(jobs)
