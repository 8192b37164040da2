"""The kinds of route. Each checks the caller before it reads the body, and commits before it replies."""

import inspect
from collections.abc import Callable, Coroutine
from contextvars import ContextVar
from functools import wraps
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.exceptions import ResponseValidationError
from fastapi.routing import APIRoute
from python_multipart.multipart import parse_options_header
from starlette.concurrency import run_in_threadpool
from starlette.types import Message

from app.core.call import Actor, Call, StationCall, Work
from app.core.errors import TooLarge
from app.core.schema import HoldsSecret
from app.resending import service as resending
from app.resending.fingerprint import Fingerprint
from app.resending.service import Sending
from app.web import identity
from app.web.lab import lab_of

Endpoint = TypeVar("Endpoint", bound=Callable[..., Any])
Reply = TypeVar("Reply")
MIB = 2**20
BODY_LIMIT = 8 * MIB
_MOST_FORM_FIELDS = 10_000
_JSON = "application/json"
_sending: ContextVar[Sending | None] = ContextVar("sending", default=None)


def accepts_up_to(limit_bytes: int) -> Callable[[Endpoint], Endpoint]:
    """Raises an upload route's limit on the size of the body."""

    def mark(endpoint: Endpoint) -> Endpoint:
        endpoint.body_limit = limit_bytes  # type: ignore[attr-defined]
        return endpoint

    return mark


def stores_nothing(endpoint: Endpoint) -> Endpoint:
    """Marks a POST that only asks a question. A read-only token may send it, and it needs no key."""
    endpoint.stores_nothing = True  # type: ignore[attr-defined]
    return endpoint


def committing(endpoint: Callable[..., Reply]) -> Callable[..., Reply]:
    """Runs the whole transaction in the endpoint's own thread.

    A dependency with `yield` would need a second thread to commit. Under load, all threads could
    then be waiting for connections that are waiting for threads.
    """

    @wraps(endpoint)
    def run(**arguments: Any) -> Reply:
        work = _work_among(arguments)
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
        if not inspect.iscoroutinefunction(endpoint):
            endpoint = committing(self.replying(endpoint))
        super().__init__(path, endpoint, **options)

    def replying(self, endpoint: Callable[..., Any]) -> Callable[..., Any]:
        """Writes the reply's JSON before the commit, where FastAPI would do it after, in another thread."""

        @wraps(endpoint)
        def run(**arguments: Any) -> Response:
            reply = endpoint(**arguments)
            if isinstance(reply, Response):
                return reply
            if self.status_code == 204:
                return Response(status_code=204)
            return Response(self._as_json(reply), self.status_code or 200, media_type=_JSON)

        return run

    def _as_json(self, reply: object) -> bytes:
        if self.response_field is None:
            return b"null"
        declared, errors = self.response_field.validate(reply)
        if errors:
            raise ResponseValidationError(errors)
        return self.response_field.serialize_json(declared)

    def admit(self, request: Request) -> Request:
        """What is settled between knowing the caller and reading the body."""
        return _limited(request, self.body_limit)

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def guarded(request: Request) -> Response:
            if self.identify:
                request.state.caller = await run_in_threadpool(self._caller, request)
            request = self.admit(request)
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
        with lab_of(request).glance() as work:
            return self.identify(work, request)


class OpenRoute(GuardedRoute):
    csrf_cookie = identity.VISITOR


class PageRoute(GuardedRoute):
    identify = staticmethod(identity.session_user)
    csrf_cookie = identity.SESSION


class ApiRoute(GuardedRoute):
    identify = staticmethod(identity.token_user)

    @property
    def writes(self) -> bool:
        return self.methods != {"GET"} and not hasattr(self.endpoint, "stores_nothing")

    def replying(self, endpoint: Callable[..., Any]) -> Callable[..., Any]:
        answer = super().replying(endpoint)

        @wraps(endpoint)
        def run(**arguments: Any) -> Any:
            if (sending := _sending.get()) is None:
                return answer(**arguments)
            call = _work_among(arguments)
            assert isinstance(call, Call)
            if earlier := resending.earlier_reply(call, sending):
                status, body = earlier
                return Response(body, status, {"idempotent-replayed": "true"}, _JSON if body else None)
            response = answer(**arguments)
            resending.keep_reply(call, sending, response.status_code, response.body)
            return response

        return run

    def admit(self, request: Request) -> Request:
        _sending.set(None)
        if not self.writes:
            return super().admit(request)
        actor: Actor = request.state.caller
        actor.scope.must_write()
        if (key := request.headers.get(resending.HEADER)) is None:
            return super().admit(request)
        boundary = parse_options_header(request.headers.get("content-type"))[1].get(b"boundary")
        fingerprint = Fingerprint(
            f"{request.method} {request.scope['path']!a} {request.scope['query_string']}", boundary
        )
        is_secret = inspect.isclass(self.response_model) and issubclass(self.response_model, HoldsSecret)
        _sending.set(Sending(key, fingerprint, identity.bearer(request) if is_secret else None))
        return _limited(request, self.body_limit, fingerprint)


class StationRoute(GuardedRoute):
    identify = staticmethod(identity.station_id)


def open_router() -> APIRouter:
    return APIRouter(route_class=OpenRoute, include_in_schema=False)


def page_router() -> APIRouter:
    return APIRouter(route_class=PageRoute, include_in_schema=False)


def api_router(tag: str) -> APIRouter:
    # Generated clients name their methods after the operation ids, so these are the endpoints' own names.
    return APIRouter(
        prefix="/api/v1",
        route_class=ApiRoute,
        tags=[tag],
        generate_unique_id_function=lambda route: route.name,
    )


def station_router() -> APIRouter:
    return APIRouter(prefix="/api/v1/station", route_class=StationRoute, include_in_schema=False)


def _work_among(arguments: dict[str, Any]) -> Work:
    return next(argument for argument in arguments.values() if isinstance(argument, Work))


def _limited(request: Request, limit_bytes: int, fingerprint: Fingerprint | None = None) -> Request:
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
        if fingerprint:
            fingerprint.add(message.get("body", b""))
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
