"""The only pages that need no session."""

from fastapi import Request, Response

from app.accounts import passwords
from app.accounts.browsers import address_of, marks_of, signed_in
from app.accounts.schemas import Login, Welcome
from app.web.forms import Form, local_path
from app.web.rendering import redirect, render
from app.web.routing import Visitor, open_router

router = open_router()


@router.get("/login")
async def login_page(request: Request, next: str = "/") -> Response:
    return render(request, "accounts/login.html", next=next)


@router.post("/login")
def sign_in(request: Request, work: Visitor, form: Form) -> Response:
    user = passwords.sign_in(work, form.parse(Login), address_of(request), marks_of(request))
    return signed_in(request, work, user, redirect(request, local_path(form.text("next"))))


@router.get("/welcome/{secret}")
def welcome_page(request: Request, work: Visitor, secret: str) -> Response:
    user = passwords.invited_user(work, secret, address_of(request))
    return render(request, "accounts/welcome.html", user=user)


@router.post("/welcome/{secret}")
def accept_link(request: Request, work: Visitor, form: Form, secret: str) -> Response:
    user = passwords.accept_link(work, secret, form.parse(Welcome), address_of(request))
    return signed_in(request, work, user, redirect(request, "/"))
