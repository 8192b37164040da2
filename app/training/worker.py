"""A process that fits one model at a time, on one core."""

import asyncio
import signal
import sys
from contextlib import suppress

from procrastinate import App, PsycopgConnector, RetryStrategy
from procrastinate.exceptions import ConnectorException

from app.core.database import connect, libpq_url
from app.training.queue import DATABASE_OUTAGES, FIT_TASK, TRAINING_QUEUE

_HEARTBEAT_S = 3
_DEAD_AFTER_S = 20


def work(database_url: str) -> None:
    engine = connect(database_url)
    jobs = App(connector=PsycopgConnector(conninfo=libpq_url(database_url), min_size=1, max_size=2))

    @jobs.task(name=FIT_TASK, retry=RetryStrategy(wait=5, retry_exceptions=DATABASE_OUTAGES))
    def fit(fit_id: int) -> None:
        # TensorFlow takes seconds and half a gigabyte, so a lab that does not train never loads it.
        from app.training.fitting import run_fit

        run_fit(engine, fit_id)

    # A fit can't be paused, and is safe to do again, so there is nothing to wait for.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if sys.platform == "win32":
        asyncio.set_event_loop_policy(asyncio.WindowsSelectorEventLoopPolicy())
    asyncio.run(_serve(jobs))


async def _serve(jobs: App) -> None:
    async with jobs.open_async(), asyncio.TaskGroup() as tasks:
        sweeping = tasks.create_task(_take_up_orphans(jobs))
        await jobs.run_worker_async(
            queues=[TRAINING_QUEUE],
            install_signal_handlers=False,
            update_heartbeat_interval=_HEARTBEAT_S,
            delete_jobs="successful",
        )
        sweeping.cancel()


async def _take_up_orphans(jobs: App) -> None:
    while True:
        for job in await jobs.job_manager.get_stalled_jobs(seconds_since_heartbeat=_DEAD_AFTER_S):
            # Another worker may have been quicker.
            with suppress(ConnectorException):
                await jobs.job_manager.retry_job(job)
        await asyncio.sleep(_HEARTBEAT_S)
