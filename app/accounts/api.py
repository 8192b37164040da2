from typing import Annotated

from fastapi import Query

from app.accounts import tokens, users
from app.accounts.models import User
from app.accounts.schemas import (
    InvitedUser,
    MadeToken,
    NewToken,
    NewUser,
    TokenView,
    UserChange,
    UserFilter,
    UserView,
)
from app.core.schema import Page, Paging
from app.core.text import Id
from app.web.routing import Caller, api_router

router = api_router("accounts")


@router.get("/me")
def who_am_i(call: Caller) -> UserView:
    me = UserView.model_validate(call.db.get_one(User, call.actor.id))
    return me.model_copy(update={"roles": sorted(me.roles)})


@router.get("/tokens")
def list_tokens(call: Caller, paging: Annotated[Paging, Query()]) -> Page[TokenView]:
    """Your own, newest first."""
    return tokens.list_tokens(call, paging)


@router.post("/tokens", status_code=201)
def make_token(call: Caller, new: NewToken) -> MadeToken:
    """Only a token without limits can make another."""
    return tokens.make(call, new)


@router.delete("/tokens/{token_id}", status_code=204)
def revoke_token(call: Caller, token_id: Id) -> None:
    tokens.revoke(call, token_id)


@router.get("/users")
def list_users(call: Caller, wanted: Annotated[UserFilter, Query()]) -> Page[UserView]:
    """By name."""
    return users.list_users(call, wanted)


@router.post("/users", status_code=201)
def invite_user(call: Caller, new: NewUser) -> InvitedUser:
    return users.invite(call, new)


@router.put("/users/{user_id}")
def change_user(call: Caller, user_id: Id, change: UserChange) -> UserView:
    return UserView.model_validate(users.change(call, user_id, change))


@router.post("/users/{user_id}/link")
def reset_password(call: Caller, user_id: Id) -> InvitedUser:
    return users.reset_password(call, user_id)
