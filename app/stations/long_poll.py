"""A request that waits for news, and holds neither a thread nor a database connection meanwhile."""

import asyncio
import time
from collections.abc import Callable
from typing import TypeVar

from fastapi import Request
from starlette.concurrency import run_in_threadpool

from app.web.lab import lab_of
from devices.station.messages import LONG_POLL_S

Seen = TypeVar("Seen")


async def long_poll(
    request: Request,
    topic: str,
    look: Callable[[], Seen],
    *,
    until: Callable[[Seen], object],
    within_s: float = LONG_POLL_S,
) -> Seen:
    """Looks at first, after each notice and at the end. It also ends when the caller hangs up."""
    deadline_s = time.monotonic() + within_s
    with lab_of(request).hub.subscribe(topic) as queue:
        # A caller that has gone would otherwise hold up the server's exit.
        hang_up = asyncio.ensure_future(_hang_up(request))
        try:
            while not until(seen := await run_in_threadpool(look)):
                if hang_up.done() or (left_s := deadline_s - time.monotonic()) <= 0:
                    break
                notice = asyncio.ensure_future(queue.get())
                await asyncio.wait([notice, hang_up], timeout=left_s, return_when=asyncio.FIRST_COMPLETED)
                notice.cancel()
        finally:
            hang_up.cancel()
    return seen


async def _hang_up(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
