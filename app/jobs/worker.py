"""A process that does one job at a time, on one core."""

import asyncio
import pkgutil
import signal
import sys
from collections.abc import Callable
from contextlib import suppress

from procrastinate import App, PsycopgConnector
from procrastinate.exceptions import ConnectorException
from sqlalchemy import Engine

from app.core.database import DATABASE_OUTAGES, connect, libpq_url
from app.fruit.paging import forget_former_rows
from app.jobs.attempts import through_outages
from app.jobs.queue import VERDICTS, Task
from app.runtime import logs
from app.verdicts.service import warm_up_all

_HEARTBEAT_S = 3
_DEAD_AFTER_S = 20
_TIDY_EVERY_S = 6 * 3600


def work(database_url: str, queue: str) -> None:
    engine = connect(database_url)
    jobs = App(connector=PsycopgConnector(conninfo=libpq_url(database_url), min_size=1, max_size=2))
    for task in Task:
        jobs.task(name=task.name)(_runner(task, engine))
    if queue == VERDICTS:
        warm_up_all(engine)
    # A job can't be paused, and is safe to do again, so there is nothing to wait for.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if sys.platform == "win32":
        asyncio.set_event_loop_policy(asyncio.WindowsSelectorEventLoopPolicy())
    asyncio.run(_serve(jobs, queue, engine))


def _runner(task: Task, engine: Engine) -> Callable[[int], None]:
    def run(row_id: int) -> None:
        # Imported only now, so a lab that does not train never spends memory on the libraries for it.
        function = pkgutil.resolve_name(task.function)
        # The queue's own retry is a write, which the same outage would lose, and the job with it.
        with logs.job(task.name, row_id):
            through_outages(lambda: function(engine, row_id))

    return run


async def _serve(jobs: App, queue: str, engine: Engine) -> None:
    async with jobs.open_async(), asyncio.TaskGroup() as tasks:
        sweeping = tasks.create_task(_take_up_orphans(jobs))
        tidying = tasks.create_task(_tidy(engine))
        await jobs.run_worker_async(
            queues=[queue],
            install_signal_handlers=False,
            update_heartbeat_interval=_HEARTBEAT_S,
            delete_jobs="successful",
        )
        sweeping.cancel()
        tidying.cancel()


async def _tidy(engine: Engine) -> None:
    """A lab may run for months between starts, which do the same."""

    def forget() -> None:
        with suppress(*DATABASE_OUTAGES), engine.begin() as connection:
            forget_former_rows(connection)

    while True:
        await asyncio.sleep(_TIDY_EVERY_S)
        await asyncio.to_thread(forget)


async def _take_up_orphans(jobs: App) -> None:
    while True:
        for job in await jobs.job_manager.get_stalled_jobs(seconds_since_heartbeat=_DEAD_AFTER_S):
            # Another worker may have been quicker.
            with suppress(ConnectorException):
                await jobs.job_manager.retry_job(job)
        await asyncio.sleep(_HEARTBEAT_S)
