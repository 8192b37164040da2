from fastapi import Request, Response

from app.accounts import credentials, passwords, tokens, users
from app.accounts.browsers import signed_in
from app.accounts.schemas import InvitedUser, NewToken, NewUser, PasswordChange, UserChange, UserFilter
from app.core.call import Call, Role
from app.core.schema import Paging
from app.core.text import Id
from app.studies.schemas import StudyFilter
from app.studies.service import page_of_studies
from app.web import identity
from app.web.forms import Form, from_query
from app.web.rendering import redirect, render
from app.web.routing import Caller, page_router

router = page_router()


@router.post("/logout")
def sign_out(request: Request, call: Caller) -> Response:
    credentials.revoke(call, identity.cookie(request, identity.SESSION))
    return redirect(request, "/login", "You are signed out.")


@router.get("/password")
async def password_page(request: Request) -> Response:
    return render(request, "accounts/password.html")


@router.post("/password")
def change_password(request: Request, call: Caller, form: Form) -> Response:
    user = passwords.change_own(call, form.parse(PasswordChange))
    return signed_in(request, call, user, redirect(request, "/", "Your password is changed."))


@router.get("/tokens")
def tokens_page(request: Request, call: Caller) -> Response:
    return _tokens(request, call, None)


@router.post("/tokens")
def create_token(request: Request, call: Caller, form: Form) -> Response:
    return _tokens(
        request, call, tokens.make(call, form.parse(NewToken, studies=form.texts("studies") or None)).token
    )


@router.post("/tokens/{token_id}/revoke")
def revoke_token(request: Request, call: Caller, token_id: Id) -> Response:
    tokens.revoke(call, token_id)
    return redirect(request, "/tokens", "The token no longer works.")


@router.get("/users")
def users_page(request: Request, call: Caller) -> Response:
    call.actor.must_be(Role.ADMIN)
    return _users(request, call, None)


@router.post("/users")
def invite_user(request: Request, call: Caller, form: Form) -> Response:
    return _users(request, call, users.invite(call, form.parse(NewUser)))


@router.post("/users/{user_id}")
def change_user(request: Request, call: Caller, form: Form, user_id: Id) -> Response:
    user = users.change(call, user_id, form.parse(UserChange, active=bool(form.text("active"))))
    return redirect(request, "/users", f"Saved {user.name}.")


@router.post("/users/{user_id}/link")
def reset_password(request: Request, call: Caller, user_id: Id) -> Response:
    return _users(request, call, users.reset_password(call, user_id))


def _tokens(request: Request, call: Call, secret: str | None) -> Response:
    return render(
        request,
        "accounts/tokens.html",
        here="/tokens",
        tokens=tokens.list_tokens(call, from_query(request, Paging)),
        studies=page_of_studies(call, StudyFilter(limit=200)).items,
        secret=secret,
    )


def _users(request: Request, call: Call, invited: InvitedUser | None) -> Response:
    listed = users.list_users(call, from_query(request, UserFilter))
    return render(
        request, "accounts/users.html", here="/users", users=listed, roles=list(Role), invited=invited
    )
