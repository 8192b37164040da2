"""A loopback port that stands in for a serial cable."""

import select
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

_WAKE_S = 0.1

Conversation = Callable[[socket.socket, threading.Event], None]
"""Talks on a connection until it breaks or the event is set."""


@contextmanager
def serve(converse: Conversation) -> Iterator[str]:
    """Yields a URL for pyserial. Like a cable, it has room for one host at a time."""
    ended = threading.Event()

    def accept_hosts(listener: socket.socket) -> None:
        while not ended.is_set():
            if has_input(listener):
                with suppress(OSError), listener.accept()[0] as connection:
                    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    connection.settimeout(1)
                    converse(connection, ended)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=accept_hosts, args=[listener], name="simulator", daemon=True)
        thread.start()
        try:
            yield f"socket://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            ended.set()
            thread.join()


def has_input(endpoint: socket.socket) -> bool:
    """Waits only a moment, so that the caller can notice that it should end."""
    return bool(select.select([endpoint], [], [], _WAKE_S)[0])
