"""Hands each notice to its subscribers in this process, over one connection outside the pool."""

import asyncio
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psycopg

from app.core.database import libpq_url
from app.live.news import CHANNEL

log = logging.getLogger(__name__)
_BACKLOG = 64
# What every subscriber gets when the hub loses the database and when it is back, as notices are missed.
MISSED = ""


class Hub:
    def __init__(self, database_url: str) -> None:
        self._database_url = libpq_url(database_url)
        self._subscribers: dict[asyncio.Queue[str], tuple[str, ...]] = {}
        self._stopping = threading.Event()

    @contextmanager
    def running(self) -> Iterator[None]:
        # A thread, because psycopg's asyncio side does not run on Windows' default loop.
        listener = threading.Thread(target=self._listen, args=(asyncio.get_running_loop(),), daemon=True)
        listener.start()
        try:
            yield
        finally:
            self._stopping.set()
            listener.join(timeout=1)

    @contextmanager
    def subscribe(self, *topics: str) -> Iterator[asyncio.Queue[str]]:
        queue: asyncio.Queue[str] = asyncio.Queue(_BACKLOG)
        self._subscribers[queue] = topics
        try:
            yield queue
        finally:
            del self._subscribers[queue]

    def _listen(self, loop: asyncio.AbstractEventLoop) -> None:
        was_away = False
        while not self._stopping.is_set():
            try:
                with psycopg.connect(self._database_url, autocommit=True, connect_timeout=5) as connection:
                    connection.execute(f"LISTEN {CHANNEL}")
                    if was_away:
                        loop.call_soon_threadsafe(self._deliver, MISSED)
                    was_away = False
                    while not self._stopping.is_set():
                        for notice in connection.notifies(timeout=0.25):
                            loop.call_soon_threadsafe(self._deliver, notice.payload)
            except psycopg.OperationalError:
                if not was_away:
                    log.warning("Live updates lost the database, and will reconnect.")
                    loop.call_soon_threadsafe(self._deliver, MISSED)
                was_away = True
                self._stopping.wait(1)

    def _deliver(self, payload: str) -> None:
        topic, _, message = payload.partition(" ")
        for queue, topics in self._subscribers.items():
            if topic in topics or payload == MISSED:
                # A reader that has fallen behind loses news, and holds up nobody.
                with suppress(asyncio.QueueFull):
                    queue.put_nowait(message)
