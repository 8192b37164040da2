from typing import Annotated

from pydantic import AfterValidator, Field

from app.core.call import Role
from app.core.schema import Input, Output
from app.core.text import Code, Line, storable

Password = Annotated[str, Field(min_length=10, max_length=200), AfterValidator(storable)]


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


class InvitedUser(UserView):
    link: str = Field(description="The path of a one-time page for setting the password.")


class Login(Input):
    name: Code
    password: Annotated[str, Field(max_length=200), AfterValidator(storable)]


class Welcome(Input):
    name: Code | None = None
    password: Password


class NewToken(Input):
    label: Line
