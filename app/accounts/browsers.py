"""What a browser is given when it signs in, and what it shows the next time."""

from datetime import timedelta

from fastapi import Request, Response

from app.accounts import credentials, passwords
from app.accounts.models import User
from app.core.call import Work
from app.web import identity

_MARKS = "marks"
_MARKS_LAST = timedelta(days=365)
# A bench PC has many users.
_MOST_MARKS = 20


def address_of(request: Request) -> str:
    """Behind a proxy that uvicorn trusts, this is the address that the proxy saw."""
    return request.client.host if request.client else ""


def marks_of(request: Request) -> list[str]:
    return [mark for mark in identity.cookie(request, _MARKS).split(".") if mark.isascii() and mark.isalnum()]


def signed_in(request: Request, work: Work, user: User, response: Response) -> Response:
    session, lifetime = credentials.issue(work, "session", user.id), credentials.LIFETIMES["session"]
    identity.set_cookie(request, response, identity.SESSION, session, lifetime.total_seconds())
    marks = list(dict.fromkeys([passwords.mark_of(user), *marks_of(request)]))[:_MOST_MARKS]
    identity.set_cookie(request, response, _MARKS, ".".join(marks), _MARKS_LAST.total_seconds())
    return response
