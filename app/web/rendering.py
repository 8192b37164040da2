"""Pages and redirects, and what every template can count on."""

from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from importlib.resources import files
from typing import Any
from urllib.parse import quote, unquote, urlencode

from fastapi import Request
from fastapi.responses import HTMLResponse, RedirectResponse, Response
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from starlette.datastructures import FormData

from app.core.call import Actor
from app.core.errors import Refusal
from app.core.text import plural
from app.protocols.fields import show_value
from app.web import identity, plots
from app.web.lab import lab_of


@dataclass(frozen=True)
class Rejected:
    """A form that was refused, so that its page can show it again as it was typed."""

    typed: FormData
    refusal: Refusal

    def messages_for(self, name: str) -> list[str]:
        field = name.removeprefix("fields.").removeprefix(f"{self.typed.get('_panel')}:")
        return [problem.message for problem in self.refusal.problems if problem.field == field]


def local_time(moment: datetime | None, zone: tzinfo) -> str:
    return f"{moment.astimezone(zone):%Y-%m-%d %H:%M}" if moment else ""


def from_now(moment: datetime, now: datetime) -> str:
    minutes = round(abs(moment - now) / timedelta(minutes=1))
    if minutes >= 48 * 60:
        span = plural(minutes // (24 * 60), "day")
    else:
        span = f"{minutes // 60} h {minutes % 60} min" if minutes >= 60 else f"{minutes} min"
    return f"in {span}" if moment > now else f"{span} ago"


def with_query(path: str, *parts: dict[str, object], **changes: object) -> str:
    merged = {name: value for part in (*parts, changes) for name, value in part.items()}
    query = urlencode({name: value for name, value in merged.items() if value not in (None, "")})
    return f"{path}?{query}" if query else path


templates = Environment(
    loader=FileSystemLoader(str(files("templates"))),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    auto_reload=False,
)
templates.filters.update(local=local_time, from_now=from_now, plural=plural, shown=show_value)
templates.globals.update(with_query=with_query, HEAT_COLOURS=plots.HEAT_COLOURS)


def render(request: Request, template: str, *, status: int = 200, **context: Any) -> Response:
    rejected: Rejected | None = getattr(request.state, "rejected", None)
    caller = getattr(request.state, "caller", None)
    actor = caller if isinstance(caller, Actor) else None
    secret = identity.cookie(request, identity.SESSION) if actor else identity.visitor_secret(request)
    undo, _, flash = unquote(identity.cookie(request, identity.FLASH)).partition(" ")
    frame = {
        "actor": actor,
        "study": None,
        "path": request.url.path,
        "query": dict(request.query_params),
        "here": request.url.path + (f"?{request.url.query}" if request.url.query else ""),
        "origin": str(request.base_url).rstrip("/"),
        "csrf": identity.csrf_token(secret),
        "now": lab_of(request).clock(),
        "rejected": rejected,
        "flash": flash,
        "undo": undo if undo.isdecimal() else None,
    }
    html = templates.get_template(template).render(frame | context)
    response = HTMLResponse(html, rejected.refusal.status if rejected else status)
    if not actor:
        identity.set_cookie(request, response, identity.VISITOR, secret)
    if flash:
        identity.set_cookie(request, response, identity.FLASH, "", 0)
    return response


def redirect(request: Request, address: str, message: str = "", *, undo: int | None = None) -> Response:
    """The next page shows the message, with a button for undoing the action if one is given."""
    response = RedirectResponse(address, 303)
    if message:
        identity.set_cookie(request, response, identity.FLASH, quote(f"{undo} {message[:300]}"), 60)
    return response
