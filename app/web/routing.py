"""The kinds of route. Each checks the caller before it reads the body, and commits before it replies."""

import inspect
from collections.abc import Callable, Coroutine
from functools import wraps
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.routing import APIRoute
from starlette.concurrency import run_in_threadpool
from starlette.types import Message

from app.core.call import Call, StationCall, Work
from app.core.errors import TooLarge
from app.web import identity
from app.web.lab import lab_of

Endpoint = TypeVar("Endpoint", bound=Callable[..., Any])
Reply = TypeVar("Reply")
MIB = 2**20
BODY_LIMIT = 8 * MIB
_MOST_FORM_FIELDS = 10_000


def accepts_up_to(limit_bytes: int) -> Callable[[Endpoint], Endpoint]:
    """Raises an upload route's limit on the size of the body."""

    def mark(endpoint: Endpoint) -> Endpoint:
        endpoint.body_limit = limit_bytes  # type: ignore[attr-defined]
        return endpoint

    return mark


def committing(endpoint: Callable[..., Reply]) -> Callable[..., Reply]:
    """Runs the whole transaction in the endpoint's own thread.

    A dependency with `yield` would need a second thread to commit. Under load, all threads could
    then be waiting for connections that are waiting for threads.
    """

    @wraps(endpoint)
    def run(**arguments: Any) -> Reply:
        work = next(argument for argument in arguments.values() if isinstance(argument, Work))
        with work.db:
            reply = endpoint(**arguments)
            work.db.commit()
        return reply

    return run


class GuardedRoute(APIRoute):
    identify: Callable[[Work, Request], object] | None = None
    csrf_cookie: str | None = None

    def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        self.body_limit: int = getattr(endpoint, "body_limit", BODY_LIMIT)
        super().__init__(
            path, endpoint if inspect.iscoroutinefunction(endpoint) else committing(endpoint), **options
        )

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def guarded(request: Request) -> Response:
            if self.identify:
                request.state.caller = await run_in_threadpool(self._caller, request)
            request = _limited(request, self.body_limit)
            if self.csrf_cookie is None or request.method != "POST":
                return await handle(request)
            async with request.form(max_fields=_MOST_FORM_FIELDS, max_part_size=BODY_LIMIT) as form:
                identity.require_own_form(
                    request, identity.cookie(request, self.csrf_cookie), form.get("_csrf")
                )
                request.state.form = form
                return await handle(request)

        return guarded

    def _caller(self, request: Request) -> object:
        assert self.identify
        with lab_of(request).transaction() as work:
            return self.identify(work, request)


class OpenRoute(GuardedRoute):
    csrf_cookie = identity.VISITOR


class PageRoute(GuardedRoute):
    identify = staticmethod(identity.session_user)
    csrf_cookie = identity.SESSION


class ApiRoute(GuardedRoute):
    identify = staticmethod(identity.token_user)


class StationRoute(GuardedRoute):
    identify = staticmethod(identity.station_id)


def open_router() -> APIRouter:
    return APIRouter(route_class=OpenRoute, include_in_schema=False)


def page_router() -> APIRouter:
    return APIRouter(route_class=PageRoute, include_in_schema=False)


def api_router(tag: str) -> APIRouter:
    return APIRouter(prefix="/api/v1", route_class=ApiRoute, tags=[tag])


def station_router() -> APIRouter:
    return APIRouter(prefix="/api/v1/station", route_class=StationRoute, include_in_schema=False)


def _limited(request: Request, limit_bytes: int) -> Request:
    too_large = TooLarge(f"That is over the limit of {limit_bytes // MIB:,} MiB.", field="file")
    if int(request.headers.get("content-length", 0)) > limit_bytes:
        raise too_large
    received = 0

    async def receive() -> Message:
        nonlocal received
        message = await request.receive()
        if (received := received + len(message.get("body", b""))) > limit_bytes:
            # FastAPI would turn any other exception into "error parsing the body".
            raise HTTPException(too_large.status, too_large.detail)
        return message

    return Request(request.scope, receive)


async def _visitor(request: Request) -> Work:
    return Work(lab_of(request).session(), lab_of(request).clock)


async def _user(request: Request) -> Call:
    return Call(lab_of(request).session(), lab_of(request).clock, request.state.caller)


async def _station(request: Request) -> StationCall:
    return StationCall(lab_of(request).session(), lab_of(request).clock, request.state.caller)


Visitor = Annotated[Work, Depends(_visitor)]
Caller = Annotated[Call, Depends(_user)]
CallingStation = Annotated[StationCall, Depends(_station)]
