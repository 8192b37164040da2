"""Turns a refusal into the REST error, or into the form's own page with the cause beside each field."""

import json
import logging
from urllib.parse import unquote, urlsplit

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import Response
from pydantic import Field
from sqlalchemy.exc import InterfaceError
from sqlalchemy.exc import TimeoutError as PoolTimeout
from starlette.exceptions import HTTPException
from starlette.types import Receive, Scope, Send

from app.core.database import DATABASE_OUTAGES
from app.core.errors import NoRoom, NotSignedIn, Problem, Refusal, Unavailable
from app.core.schema import Output
from app.runtime import logs
from app.runtime.disk import DATABASE_DISK_FULL, data_disk_is_full, lack_of_room
from app.studies.access import Blinded
from app.web.forms import TypedForm, local_path
from app.web.headers import SECURITY_HEADERS
from app.web.rendering import Rejected, redirect, render, with_query

log = logging.getLogger(__name__)
_DATABASE_FAILURES = (*DATABASE_OUTAGES, InterfaceError, PoolTimeout)


class Error(Output):
    detail: str
    errors: list[Problem] = Field(
        description="Each names the field at fault and, in a list or a sheet, its row."
    )


class SamePageAgain(Response):
    """Answers a refused POST with a GET of the page that held the form."""

    def __init__(self, page: str, rejected: Rejected) -> None:
        super().__init__()
        self.page, self.rejected = urlsplit(page), rejected

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        again = {
            name: scope[name]
            for name in ("type", "asgi", "http_version", "scheme", "server", "client")
            if name in scope
        }
        again |= {
            "method": "GET",
            "path": unquote(self.page.path),
            "query_string": self.page.query.encode(),
            "headers": [header for header in scope["headers"] if not header[0].startswith(b"content-")],
            "state": {"rejected": self.rejected},
        }
        await scope["app"](again, receive, send)


def answer(request: Request, refusal: Refusal) -> Response:
    if request.url.path.startswith(("/api/", "/healthz")):
        error = Error(detail=refusal.detail, errors=refusal.problems)
        challenge = {"WWW-Authenticate": "Bearer"} if isinstance(refusal, NotSignedIn) else None
        # A message may quote the input, and JSON can carry half of an emoji, which UTF-8 can't.
        body = json.dumps(error.model_dump(exclude_none=True), ensure_ascii=False).encode(errors="replace")
        return Response(body, refusal.status, challenge, "application/json")
    if isinstance(refusal, NotSignedIn):
        wanted = with_query(request.url.path, dict(request.query_params)) if request.method == "GET" else "/"
        return redirect(request, with_query("/login", next=None if wanted == "/" else wanted))
    if (form := getattr(request.state, "form", None)) and (
        page := local_path(TypedForm(form).text("_page"), "")
    ):
        return SamePageAgain(page, Rejected(form, refusal))
    way_out = f"/studies/{refusal.slug}" if isinstance(refusal, Blinded) else "/"
    return render(request, "frame/error.html", status=refusal.status, refusal=refusal, way_out=way_out)


def _as_refusal(error: Exception) -> Refusal:
    cause = lack_of_room(error)
    if not cause and isinstance(error, _DATABASE_FAILURES) and data_disk_is_full():
        cause = DATABASE_DISK_FULL
    if cause:
        log.error("%s", cause)
        return NoRoom(f"{cause} Once an admin has made room, check whether this was saved, then try again.")
    if isinstance(error, Refusal):
        return error
    if isinstance(error, RequestValidationError):
        return Refusal.of_validation(error.errors()[:100])
    if isinstance(error, HTTPException):
        refusal = Refusal("There is nothing at this address." if error.status_code == 404 else error.detail)
        refusal.status = error.status_code
    elif isinstance(error, _DATABASE_FAILURES):
        log.error("The database failed: %s", str(error).splitlines()[0])
        refusal = Unavailable(
            "The database could not do this just now. Check whether it was saved, then try again."
        )
    else:
        refusal = Refusal(
            "fruitlab ran into a fault of its own, and saved nothing. "
            f"The server's log has the cause, under the request id {logs.at_hand.get()['request_id']}."
        )
        refusal.status = 500
    return refusal


async def _handle(request: Request, error: Exception) -> Response:
    response = answer(request, _as_refusal(error))
    # The answer to a fault is sent from outside all middleware.
    response.headers.update(SECURITY_HEADERS)
    if isinstance(error, HTTPException):
        response.headers.update(error.headers or {})
    return response


def install(app: FastAPI) -> None:
    expected = (Refusal, RequestValidationError, HTTPException, *_DATABASE_FAILURES)
    for kind in (*expected, Exception):
        app.add_exception_handler(kind, _handle)
