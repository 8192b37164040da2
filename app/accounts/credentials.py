"""Issues and checks sessions, API tokens and one-time links."""

from datetime import timedelta

from sqlalchemy import ColumnElement, delete, select, update

from app.accounts.models import Credential, CredentialKind
from app.core.call import UNLIMITED, Actor, Scope, Work
from app.core.database import run_sql
from app.core.errors import NotFound
from app.core.secrets import digest, new_secret

LIFETIMES: dict[CredentialKind, timedelta] = {"session": timedelta(days=14), "link": timedelta(days=3)}
# Noting every use would add a commit to every call.
_USE_NOTED_EVERY = timedelta(minutes=5)

_OWNER = """
SELECT account.id, name, roles, read_only, study_ids, expires_at, last_used_at
FROM credential JOIN account ON account.id = user_id
WHERE digest = %(digest)s AND kind = %(kind)s AND active AND (expires_at IS NULL OR expires_at > %(now)s)
"""


def issue(
    work: Work, kind: CredentialKind, user_id: int | None, label: str = "", scope: Scope = UNLIMITED
) -> str:
    now = work.now()
    # An expired token stays on its user's list, where it explains why a script has stopped.
    expired = delete(Credential).where(Credential.kind != "token", Credential.expires_at < now)
    work.db.execute(expired.where(Credential.user_id == user_id))
    # The prefix lets secret scanners find a token, and keeps it from starting with a dash.
    secret = new_secret("flab_" if kind == "token" else "")
    work.db.add(
        Credential(
            digest=digest(secret),
            kind=kind,
            user_id=user_id,
            label=label,
            created_at=now,
            expires_at=now + LIFETIMES[kind] if kind in LIFETIMES else scope.until,
            read_only=scope.read_only,
            study_ids=scope.studies,
        )
    )
    return secret


def is_of(secret: str) -> ColumnElement[bool]:
    return Credential.digest == digest(secret)


def owner_of(work: Work, kind: CredentialKind, secret: str) -> Actor | None:
    db, now = work.db, work.now()
    if not (found := run_sql(db, _OWNER, {"digest": digest(secret), "kind": kind, "now": now})):
        return None
    [row] = found
    if kind != "token":
        return Actor(row.id, row.name, frozenset(row.roles))
    if row.last_used_at is None or now - row.last_used_at > _USE_NOTED_EVERY:
        db.execute(update(Credential).where(is_of(secret)).values(last_used_at=now))
    studies = None if row.study_ids is None else tuple(row.study_ids)
    return Actor(row.id, row.name, frozenset(row.roles), Scope(row.read_only, studies, row.expires_at))


def issue_link(work: Work, user_id: int | None) -> str:
    """Gives the link's path. Any earlier link of that user stops working."""
    revoke_all(work, "link", user_id)
    return f"/welcome/{issue(work, 'link', user_id)}"


def link_or_raise(work: Work, secret: str) -> Credential:
    link = work.db.scalar(
        select(Credential)
        .where(is_of(secret), Credential.kind == "link")
        .where(Credential.expires_at > work.now())
        .with_for_update()
    )
    if link is None:
        raise NotFound("This link has been used, or has expired. Ask an admin for a new one.")
    return link


def revoke(work: Work, secret: str) -> None:
    work.db.execute(delete(Credential).where(is_of(secret)))


def revoke_all(work: Work, kind: CredentialKind, user_id: int | None) -> None:
    work.db.execute(delete(Credential).where(Credential.kind == kind, Credential.user_id == user_id))
