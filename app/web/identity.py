"""Tells who sent a request, and whether a form came from one of our own pages."""

import hmac

from starlette.requests import HTTPConnection, Request
from starlette.responses import Response

from app.accounts import credentials
from app.core.call import Actor, Work
from app.core.errors import Forbidden, NotSignedIn
from app.core.secrets import digest, new_secret
from app.stations import service as stations

SESSION, VISITOR, FLASH = "session", "visitor", "flash"


def cookie(request: HTTPConnection, name: str) -> str:
    return request.cookies.get(_cookie_name(request, name), "")


def set_cookie(
    request: Request, response: Response, name: str, value: str, max_age_s: float | None = None
) -> None:
    response.set_cookie(
        _cookie_name(request, name),
        value,
        max_age=None if max_age_s is None else int(max_age_s),
        httponly=True,
        samesite="lax",
        secure=request.url.scheme == "https",
    )


def session_user(work: Work, request: HTTPConnection) -> Actor:
    if actor := credentials.owner_of(work, "session", cookie(request, SESSION)):
        return actor
    raise NotSignedIn("Sign in first.")


def token_user(work: Work, request: HTTPConnection) -> Actor:
    if actor := credentials.owner_of(work, "token", bearer(request)):
        return actor
    raise NotSignedIn("Send a valid API token, as `Authorization: Bearer TOKEN`.")


def station_id(work: Work, request: HTTPConnection) -> int:
    if found := stations.id_for_token(work, bearer(request)):
        return found
    raise NotSignedIn("This is not a station's token. An admin can enrol the station again.")


def visitor_secret(request: Request) -> str:
    """Stands in for the session on the forms that come before signing in."""
    return cookie(request, VISITOR) or new_secret()


def csrf_token(secret: str) -> str:
    return digest(f"csrf {secret}")


def require_own_form(request: Request, secret: str, sent_token: object) -> None:
    # Another port of the same host shares our cookies; the browser's own word tells it apart.
    from_elsewhere = request.headers.get("sec-fetch-site", "none") not in ("same-origin", "none")
    if (
        from_elsewhere
        or not secret
        or not hmac.compare_digest(str(sent_token).encode(), csrf_token(secret).encode())
    ):
        raise Forbidden(
            "This form is out of date, or came from another site. Reload the page, and try again."
        )


def bearer(request: HTTPConnection) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def _cookie_name(request: HTTPConnection, name: str) -> str:
    # Cookies ignore ports, and a demo often runs beside the real lab.
    return f"fruitlab_{name}_{request.url.port or ''}"
