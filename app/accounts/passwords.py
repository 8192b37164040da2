"""Signing in, and setting a password through a one-time link."""

import threading
from contextlib import suppress

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

from app.accounts import credentials, users
from app.accounts.models import User
from app.accounts.schemas import Login, NewUser, Welcome
from app.core.call import Role, Work
from app.core.errors import NotFound, Refusal

# OWASP's parameters for Argon2id. Each hash takes 19 MiB, so only two run at a time.
_hasher = PasswordHasher(time_cost=2, memory_cost=19 * 1024, parallelism=1)
_hashing = threading.Semaphore(2)


def set_password(user: User, password: str) -> None:
    with _hashing:
        user.password_hash = _hasher.hash(password)


def has_password(user: User | None, password: str) -> bool:
    with _hashing, suppress(VerificationError):
        if user and user.password_hash:
            return _hasher.verify(user.password_hash, password)
        _hasher.hash(password)  # An unknown name takes as long as a known one.
    return False


def sign_in(work: Work, login: Login) -> str:
    """Gives the secret of a new session."""
    user = users.find(work, login.name)
    if not has_password(user, login.password) or user is None or not user.active:
        raise Refusal("The name or the password is wrong.", field="password")
    return credentials.issue(work, "session", user.id)


def invited_user(work: Work, secret: str) -> User | None:
    """None means that the link makes the lab's first admin."""
    link = credentials.link_or_raise(work, secret)
    if link.user_id is not None:
        user = work.db.get_one(User, link.user_id)
        if not user.active:
            raise NotFound("This account is deactivated. Ask an admin.")
        return user
    if users.lab_has_admin(work):
        raise NotFound("This lab already has an admin. Ask them for an account.")
    return None


def accept_link(work: Work, secret: str, welcome: Welcome) -> str:
    """Sets the password, ends the user's other sessions, and gives the secret of a new one."""
    user = invited_user(work, secret)
    if user is None:
        if welcome.name is None:
            raise Refusal("Choose a name to sign in with.", field="name")
        user = users.create(work, NewUser(name=welcome.name, roles=[Role.ADMIN]))
    set_password(user, welcome.password)
    credentials.revoke(work, secret)
    credentials.revoke_all(work, "session", user.id)
    return credentials.issue(work, "session", user.id)
