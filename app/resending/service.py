"""Keeps a write's reply, and gives it again for the same key and request."""

import hmac
import re
from base64 import urlsafe_b64encode
from dataclasses import dataclass
from datetime import timedelta

from cryptography.fernet import Fernet
from sqlalchemy import bindparam, delete, select, tuple_
from sqlalchemy.dialects.postgresql import insert

from app.core.call import Call, Role
from app.core.database import take_turn_at
from app.core.errors import Refusal
from app.core.secrets import digest
from app.resending.fingerprint import Fingerprint
from app.resending.models import KeptReply
from app.studies.access import open_study, opened_by

HEADER = "Idempotency-Key"
KEY_PATTERN = r"[!-~]{1,255}"
LIFETIME = timedelta(days=7)

_KEPT = select(KeptReply.__table__).where(
    KeptReply.user_id == bindparam("user"),
    KeptReply.key == bindparam("key"),
    KeptReply.expires_at > bindparam("now"),
)
_INSERT = insert(KeptReply)
_KEEP = _INSERT.on_conflict_do_update(
    index_elements=["user_id", "key"],
    set_=dict(_INSERT.excluded.items()),
)
# Each write clears more expired replies than it adds, and waits for none.
_CLEAR = delete(KeptReply).where(
    tuple_(KeptReply.user_id, KeptReply.key).in_(
        select(KeptReply.user_id, KeptReply.key)
        .where(KeptReply.expires_at < bindparam("now"))
        .order_by(KeptReply.expires_at)
        .limit(20)
        .with_for_update(skip_locked=True)
    )
)


@dataclass(frozen=True)
class Sending:
    key: str
    fingerprint: Fingerprint
    sealed_with: str | None
    """For a reply that holds a secret: the caller's token, of which the database has only a digest."""

    def __post_init__(self) -> None:
        if not re.fullmatch(KEY_PATTERN, self.key):
            raise Refusal(f"An {HEADER} is 1 to 255 ASCII characters without spaces.", field=HEADER)


def earlier_reply(call: Call, sending: Sending) -> tuple[int, bytes] | None:
    """Waits until a sending that is still under way has ended. Call it before taking any other lock."""
    db = call.db.connection()
    take_turn_at(call.db, f"key {sending.key} of user {call.actor.id}")
    kept = db.execute(_KEPT, {"user": call.actor.id, "key": sending.key, "now": call.now()}).first()
    if kept is None:
        return None
    if kept.request_sha256 != _request_sha256(call, sending):
        raise Refusal(
            f"This {HEADER} was used for another request or by another token. Each write needs its own.",
            field=HEADER,
        )
    if kept.body:
        # Whoever has lost a role or a study since, or now labels it blind, is not told again.
        for role in kept.roles:
            call.actor.must_hold(Role(role))
        for study_id in kept.study_ids:
            open_study(call, study_id, even_blind=study_id not in kept.sighted_ids)
    return kept.status, _seal(sending.sealed_with).decrypt(kept.body) if sending.sealed_with else kept.body


def keep_reply(call: Call, sending: Sending, status: int, body: bytes) -> None:
    # Whatever the write has yet to lock comes first, since clearing locks rows that others may wait for.
    call.db.flush()
    db, now = call.db.connection(), call.now()
    row = {
        "user_id": call.actor.id,
        "key": sending.key,
        "request_sha256": _request_sha256(call, sending),
        "status": status,
        "body": _seal(sending.sealed_with).encrypt(body) if sending.sealed_with else body,
        "roles": sorted(call.actor.roles),
        "study_ids": list(opened_by(call)),
        "sighted_ids": [study_id for study_id, blind in opened_by(call).items() if not blind],
        "expires_at": now + LIFETIME,
    }
    db.execute(_KEEP, row)
    db.execute(_CLEAR, {"now": now})


def _request_sha256(call: Call, sending: Sending) -> str:
    # A narrower token of the same user must not be given what a wider one was told.
    return digest(f"{sending.fingerprint.sha256()} {call.actor.scope.studies} {sending.sealed_with}")


def _seal(token: str) -> Fernet:
    return Fernet(urlsafe_b64encode(hmac.digest(token.encode(), b"kept reply", "sha256")))
