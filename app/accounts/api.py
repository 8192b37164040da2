from app.accounts import users
from app.accounts.schemas import InvitedUser, NewUser, UserChange, UserView
from app.core.text import Id
from app.web.routing import Caller, api_router

router = api_router("accounts")


@router.get("/me")
def who_am_i(call: Caller) -> UserView:
    return UserView(id=call.actor.id, name=call.actor.name, roles=sorted(call.actor.roles), active=True)


@router.get("/users")
def list_users(call: Caller) -> list[UserView]:
    return [UserView.model_validate(user) for user in users.list_users(call)]


@router.post("/users", status_code=201)
def invite_user(call: Caller, new: NewUser) -> InvitedUser:
    return users.invite(call, new)


@router.put("/users/{user_id}")
def change_user(call: Caller, user_id: Id, change: UserChange) -> UserView:
    return UserView.model_validate(users.change(call, user_id, change))


@router.post("/users/{user_id}/link")
def reset_password(call: Caller, user_id: Id) -> InvitedUser:
    return users.reset_password(call, user_id)
