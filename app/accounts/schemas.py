from datetime import datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from app.core.call import Role
from app.core.schema import HoldsSecret, Input, Output, Paging
from app.core.text import Code, Line, storable

Password = Annotated[str, Field(min_length=10, max_length=200), AfterValidator(storable)]

TypedPassword = Annotated[str, Field(max_length=200), AfterValidator(storable)]


class NewUser(Input):
    name: Code
    roles: list[Role] = Field(min_length=1, max_length=len(Role))


class UserChange(Input):
    roles: list[Role] = Field(min_length=1, max_length=len(Role))
    active: bool = True


class UserView(Output):
    id: int
    name: str
    roles: list[str]
    active: bool
    has_password: bool


class UserFilter(Paging):
    search: Line | None = Field(default=None, description="Part of the name.")
    role: Role | None = None
    active: bool | None = None


class InvitedUser(UserView, HoldsSecret):
    link: str = Field(description="The path of a one-time page for setting the password.")


class Login(Input):
    name: Code
    password: TypedPassword


class PasswordChange(Input):
    current: TypedPassword
    password: Password


class Welcome(Input):
    name: Code | None = None
    password: Password


class NewToken(Input):
    label: Line
    access: Literal["read", "write"] = "read"
    studies: list[Code] | None = Field(
        default=None, min_length=1, max_length=200, description="Slugs. Null opens every study of yours."
    )
    days: int | None = Field(default=None, ge=1, le=3650, description="Until it expires. Null means never.")


class TokenView(Output):
    id: int
    label: str
    access: Literal["read", "write"]
    studies: list[str] | None
    created_at: datetime
    expires_at: datetime | None
    last_used_at: datetime | None = Field(description="To within five minutes.")


class MadeToken(TokenView, HoldsSecret):
    token: str = Field(description="It is shown only this once.")
