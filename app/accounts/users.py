import logging

from sqlalchemy import any_, exists, func, select
from sqlalchemy.dialects.postgresql import insert

from app.accounts import credentials
from app.accounts.models import User
from app.accounts.schemas import InvitedUser, NewUser, UserChange, UserFilter, UserView
from app.core.call import Call, Role, Work
from app.core.errors import Conflict, NotFound, Refusal
from app.core.schema import Page

log = logging.getLogger(__name__)


def log_account(what: str, user: User) -> None:
    """The request's own line, which has the same id, says who did it."""
    log.info(what, extra={"facts": {"account": user.name, "roles": user.roles, "active": user.active}})


def find(work: Work, name: str) -> User | None:
    return work.db.scalar(select(User).where(func.lower(User.name) == func.lower(name)))


def named_or_raise(work: Work, name: str) -> User:
    user = find(work, name)
    if user is None:
        raise Refusal(f"There is no user called {name}.", field="name")
    return user


def lab_has_admin(work: Work) -> bool:
    """Counts only admins who can sign in."""
    can_sign_in = User.active & User.password_hash.is_not(None)
    return bool(work.db.scalar(select(exists().where(can_sign_in, any_(User.roles) == Role.ADMIN.value))))


def create(work: Work, new: NewUser) -> User:
    row = insert(User).values(name=new.name, roles=_role_names(new.roles))
    user: User | None = work.db.scalar(row.on_conflict_do_nothing().returning(User))
    if user is None:
        raise Conflict(f"There is already a user called {new.name}.", field="name")
    log_account("added", user)
    return user


def invite(call: Call, new: NewUser) -> InvitedUser:
    call.actor.must_be(Role.ADMIN)
    return _with_link(call, create(call, new))


def reset_password(call: Call, user_id: int) -> InvitedUser:
    """The old password and the sessions end at once, since someone else may have them."""
    user = _managed_user(call, user_id)
    user.password_hash = None
    log_account("password reset", user)
    credentials.revoke_all(call, "session", user.id)
    return _with_link(call, user)


def change(call: Call, user_id: int, change: UserChange) -> User:
    user = _managed_user(call, user_id)
    if user.id == call.actor.id and not (change.active and Role.ADMIN in change.roles):
        raise Refusal("You can't take away your own admin access. Ask another admin.", field="roles")
    user.roles, user.active = _role_names(change.roles), change.active
    log_account("access changed", user)
    if not user.active:
        # Or they would work again when the user is let back in.
        credentials.revoke_all(call, "session", user.id)
    return user


def list_users(call: Call, wanted: UserFilter) -> Page[UserView]:
    """By name."""
    # Researchers see the names so that they can choose a study's members.
    call.actor.must_be(Role.RESEARCHER)
    query = select(User).where(*wanted.matching(role=any_(User.roles), active=User.active))
    if wanted.search:
        query = query.where(User.name.icontains(wanted.search, autoescape=True))
    rows, following = wanted.fetch(call.db, query, func.lower(User.name), User.id, descending=False)
    return Page(items=[UserView.model_validate(row.User) for row in rows], next=following)


def _managed_user(call: Call, user_id: int) -> User:
    call.actor.must_be(Role.ADMIN)
    user = call.db.get(User, user_id)
    if user is None:
        raise NotFound("There is no such user.")
    return user


def _with_link(call: Call, user: User) -> InvitedUser:
    call.actor.must_be_unlimited()
    return InvitedUser(**dict(UserView.model_validate(user)), link=credentials.issue_link(call, user.id))


def _role_names(roles: list[Role]) -> list[str]:
    return [role.value for role in Role if role in roles]
