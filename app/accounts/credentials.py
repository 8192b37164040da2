"""Issues and checks sessions, API tokens and one-time links."""

from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import bindparam, delete, or_, select

from app.accounts.models import Credential, CredentialKind, User
from app.core.call import Actor, Call, Work
from app.core.errors import NotFound
from app.core.secrets import digest, new_secret

LIFETIMES: dict[CredentialKind, timedelta] = {"session": timedelta(days=14), "link": timedelta(days=3)}

_OWNER = (
    select(User.id, User.name, User.roles)
    .join(Credential)
    .where(Credential.digest == bindparam("digest"), Credential.kind == bindparam("kind"), User.active)
    .where(or_(Credential.expires_at.is_(None), Credential.expires_at > bindparam("now")))
)


def issue(work: Work, kind: CredentialKind, user_id: int | None, label: str = "") -> str:
    now = work.now()
    work.db.execute(delete(Credential).where(Credential.user_id == user_id, Credential.expires_at < now))
    # The prefix lets secret scanners find a token, and keeps it from starting with a dash.
    secret = new_secret("flab_" if kind == "token" else "")
    expires_at = now + LIFETIMES[kind] if kind in LIFETIMES else None
    work.db.add(
        Credential(
            digest=digest(secret),
            kind=kind,
            user_id=user_id,
            label=label,
            created_at=now,
            expires_at=expires_at,
        )
    )
    return secret


def owner_of(work: Work, kind: CredentialKind, secret: str) -> Actor | None:
    row = (
        work.db.connection()
        .execute(_OWNER, {"digest": digest(secret), "kind": kind, "now": work.now()})
        .first()
    )
    return Actor(row.id, row.name, frozenset(row.roles)) if row else None


def issue_link(work: Work, user_id: int | None) -> str:
    """Gives the link's path. Any earlier link of that user stops working."""
    revoke_all(work, "link", user_id)
    return f"/welcome/{issue(work, 'link', user_id)}"


def link_or_raise(work: Work, secret: str) -> Credential:
    link = work.db.scalar(
        select(Credential)
        .where(Credential.digest == digest(secret), Credential.kind == "link")
        .where(Credential.expires_at > work.now())
        .with_for_update()
    )
    if link is None:
        raise NotFound("This link has been used, or has expired. Ask an admin for a new one.")
    return link


def revoke(work: Work, secret: str) -> None:
    work.db.execute(delete(Credential).where(Credential.digest == digest(secret)))


def revoke_all(work: Work, kind: CredentialKind, user_id: int | None) -> None:
    work.db.execute(delete(Credential).where(Credential.kind == kind, Credential.user_id == user_id))


def list_tokens(call: Call) -> Sequence[Credential]:
    mine = select(Credential).where(Credential.kind == "token", Credential.user_id == call.actor.id)
    return call.db.scalars(mine.order_by(Credential.id)).all()


def revoke_token(call: Call, token_id: int) -> None:
    token = next((token for token in list_tokens(call) if token.id == token_id), None)
    if token is None:
        raise NotFound("You have no such token.")
    call.db.delete(token)
