"""A real web server on a real database, in the test's own process and with a clock that tests can move."""

import socket
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import httpx
import uvicorn

from app.accounts import credentials, users
from app.accounts.schemas import NewUser
from app.web.server import create_app
from tests.support.visitor import Visitor


class MovableClock:
    def __init__(self):
        self.offset = timedelta()

    def __call__(self):
        return datetime.now(UTC) + self.offset

    def advance(self, **span):
        self.offset += timedelta(**span)

    def ago(self, **span):
        return (self() - timedelta(**span)).isoformat()


@dataclass
class Person:
    name: str
    api: httpx.Client
    """Its paths are under /api/v1."""
    pages: Visitor


class RunningLab:
    def __init__(self, app, address, clock):
        self.app, self.address, self.clock = app, address, clock
        self.transaction = app.state.lab.transaction
        # Making a TLS context is the slow part of making a client.
        self.transport = httpx.HTTPTransport()

    def client(self, path="", **options):
        return httpx.Client(base_url=self.address + path, transport=self.transport, timeout=60, **options)

    def api(self, token):
        return self.client("/api/v1", headers={"authorization": f"Bearer {token}"})

    def person(self, *roles):
        name = unique(roles[0])
        with self.transaction() as work:
            user = users.create(work, NewUser(name=name, roles=roles))
            token, session = (credentials.issue(work, kind, user.id) for kind in ("token", "session"))
        cookies = {f"fruitlab_session_{httpx.URL(self.address).port}": session}
        return Person(name, self.api(token), Visitor(self.client(cookies=cookies, follow_redirects=True)))


def unique(prefix):
    return f"{prefix}-{uuid4().hex[:8]}"


def ok(reply):
    """The JSON of a reply that must have succeeded."""
    assert reply.is_success, f"{reply.status_code} {reply.text}"
    return reply.json() if reply.content else None


def every(api, address, **query):
    """The items on all the pages of a list."""
    first = httpx.URL(address).copy_merge_params(query)
    page = ok(api.get(first))
    items = page["items"]
    while page["next"]:
        page = ok(api.get(first.copy_set_param("cursor", page["next"])))
        items += page["items"]
    return items


def eventually(look, *, within_s=30):
    deadline = time.monotonic() + within_s
    while not (found := look()):
        assert time.monotonic() < deadline, f"nothing came of {look} within {within_s} s"
        time.sleep(0.03)
    return found


@contextmanager
def running_lab(database_url):
    clock = MovableClock()
    app = create_app(database_url, clock)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    server = uvicorn.Server(uvicorn.Config(app, port=port, log_level="warning", timeout_graceful_shutdown=1))
    thread = threading.Thread(target=server.run)
    thread.start()
    try:
        eventually(lambda: server.started)
        yield RunningLab(app, f"http://127.0.0.1:{port}", clock)
    finally:
        server.should_exit = True
        thread.join()
