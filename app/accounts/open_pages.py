"""The only pages that need no session."""

from fastapi import Request, Response

from app.accounts import credentials, passwords
from app.accounts.schemas import Login, Welcome
from app.web import identity
from app.web.forms import Form, local_path
from app.web.rendering import redirect, render
from app.web.routing import Visitor, open_router

router = open_router()


@router.get("/login")
async def login_page(request: Request, next: str = "/") -> Response:
    return render(request, "accounts/login.html", next=next)


@router.post("/login")
def sign_in(request: Request, work: Visitor, form: Form) -> Response:
    return _signed_in(request, passwords.sign_in(work, form.parse(Login)), local_path(form.text("next")))


@router.get("/welcome/{secret}")
def welcome_page(request: Request, work: Visitor, secret: str) -> Response:
    return render(request, "accounts/welcome.html", user=passwords.invited_user(work, secret))


@router.post("/welcome/{secret}")
def accept_link(request: Request, work: Visitor, form: Form, secret: str) -> Response:
    return _signed_in(request, passwords.accept_link(work, secret, form.parse(Welcome)), "/")


def _signed_in(request: Request, session: str, address: str) -> Response:
    response = redirect(request, address)
    identity.set_cookie(
        request, response, identity.SESSION, session, credentials.LIFETIMES["session"].total_seconds()
    )
    return response
