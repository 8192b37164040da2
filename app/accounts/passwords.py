"""Signing in, changing a password, and setting one through a one-time link."""

import threading
from collections.abc import Collection
from contextlib import suppress

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from sqlalchemy import func, select

from app.accounts import credentials, throttle, users
from app.accounts.models import User
from app.accounts.schemas import Login, NewUser, PasswordChange, Welcome
from app.core.call import Call, Role, Work
from app.core.errors import NotFound, Refusal
from app.core.secrets import digest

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


def sign_in(work: Work, login: Login, address: str, marks: Collection[str]) -> User:
    """`marks` are those that the browser got when it signed in before."""
    user = users.find(work, login.name)
    # Folded as `users.find` folds it, and counted alike whether or not there is such a user.
    name = work.db.scalar(select(func.lower(login.name)))
    limits = {
        f"place {address} {name}": throttle.MOST_FROM_ONE_PLACE,
        f"name {name}": throttle.MOST_FOR_A_NAME,
        f"address {address}": throttle.MOST_FROM_AN_ADDRESS,
    }
    if user and user.password_hash and mark_of(user) in marks:
        limits = {
            f"browser {user.id} {address}": throttle.MOST_FROM_ONE_PLACE,
            f"browsers {user.id}": throttle.MOST_FOR_A_NAME,
        }
    with throttle.guessing(work, limits):
        if not has_password(user, login.password) or user is None or not user.active:
            raise Refusal("The name or the password is wrong.", field="password")
    users.log_account("signed in", user)
    return user


def mark_of(user: User) -> str:
    """Shows that a browser once had this password, so that others' guesses don't shut it out."""
    return digest(f"browser {user.password_hash}")[:32]


def change_own(call: Call, change: PasswordChange) -> User:
    user = call.db.get_one(User, call.actor.id)
    with throttle.guessing(call, {f"session {user.id}": throttle.MOST_FROM_ONE_PLACE}):
        if not has_password(user, change.current):
            raise Refusal("That is not your current password.", field="current")
    _replace_password(call, user, change.password)
    return user


def invited_user(work: Work, secret: str, address: str) -> User | None:
    """None means that the link makes the lab's first admin."""
    with throttle.guessing(work, {f"link {address}": throttle.MOST_FROM_AN_ADDRESS}):
        link = credentials.link_or_raise(work, secret)
    if link.user_id is not None:
        user = work.db.get_one(User, link.user_id)
        if not user.active:
            raise NotFound("This account is deactivated. Ask an admin.")
        return user
    if users.lab_has_admin(work):
        raise NotFound("This lab already has an admin. Ask them for an account.")
    return None


def accept_link(work: Work, secret: str, welcome: Welcome, address: str) -> User:
    user = invited_user(work, secret, address)
    if user is None:
        if welcome.name is None:
            raise Refusal("Choose a name to sign in with.", field="name")
        user = users.create(work, NewUser(name=welcome.name, roles=[Role.ADMIN]))
    credentials.revoke(work, secret)
    _replace_password(work, user, welcome.password)
    return user


def _replace_password(work: Work, user: User, password: str) -> None:
    set_password(user, password)
    users.log_account("set a password", user)
    credentials.revoke_all(work, "session", user.id)
    credentials.revoke_all(work, "link", user.id)
