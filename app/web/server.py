"""Puts the web application together."""

import gc
import os
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path

import uvicorn
from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles
from sqlalchemy import select
from starlette.types import ASGIApp

from app.core.call import Clock, system_clock
from app.core.database import connect
from app.live.hub import Hub
from app.web import failures
from app.web.headers import SecurityHeaders
from app.web.lab import Lab
from app.web.request_log import RequestLog
from app.web.routers import ROUTERS
from app.web.routing import Visitor, open_router

health = open_router()


@health.get("/healthz")
def healthz(work: Visitor) -> dict[str, str]:
    work.db.execute(select(1))
    return {"status": "ok"}


class _LoggedApp(FastAPI):
    def build_middleware_stack(self) -> ASGIApp:
        # `add_middleware` would put it inside the layer that answers a fault.
        return RequestLog(super().build_middleware_stack())


def create_app(database_url: str, clock: Clock = system_clock) -> FastAPI:
    lab = Lab(connect(database_url), Hub(database_url), clock)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with lab.hub.running():
            yield
        lab.engine.dispose()

    # FastAPI's own schema and docs routes would be open to anyone.
    app = _LoggedApp(title="fruitlab", version=version("fruitlab"), openapi_url=None, lifespan=lifespan)
    app.state.lab = lab
    # `include_router` would build each route a second time, and ask router after router at every request.
    app.router.routes.extend(route for router in (health, *ROUTERS) for route in router.routes)
    app.mount("/static", StaticFiles(directory=Path(__file__).parent / "static"))
    app.add_middleware(SecurityHeaders)
    failures.install(app)
    return app


def serve(database_url: str, host: str, port: int) -> None:
    app = create_app(database_url)
    # A bulk action makes many objects, and the collector would spend half its time on these lasting ones.
    gc.freeze()
    gc.set_threshold(20_000)
    # After each query a thread waits this long for one that is drawing a page; by default, 5 ms.
    sys.setswitchinterval(0.001)
    # Its threads take turns anyway, and handing the turn to another core doubled the wait of 50 users.
    if sys.platform == "linux":
        cores = sorted(os.sched_getaffinity(0))
        os.sched_setaffinity(0, [cores[port % len(cores)]])
    uvicorn.run(
        app,
        host=host,
        port=port,
        log_config=None,
        # One-time links are in the path, and must not reach a log.
        access_log=False,
        server_header=False,
        # A station's long poll would otherwise hold up the exit.
        timeout_graceful_shutdown=3,
        timeout_keep_alive=65,
        ws_max_size=1024,
    )
