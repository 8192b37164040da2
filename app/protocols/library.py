"""The stored versions of protocols that studies follow."""

import hashlib

from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from app.protocols.models import StoredProtocol
from app.protocols.schema import Protocol

# Addressed by content, so an entry can never be stale.
_parsed: dict[str, Protocol] = {}


def store(db: Session, protocol: Protocol) -> str:
    sha256 = hashlib.sha256(protocol.model_dump_json().encode()).hexdigest()
    body = protocol.model_dump(mode="json")
    db.execute(insert(StoredProtocol).values(sha256=sha256, body=body).on_conflict_do_nothing())
    return sha256


def load(db: Session, sha256: str) -> Protocol:
    if sha256 not in _parsed:
        _parsed[sha256] = Protocol.model_validate(db.get_one(StoredProtocol, sha256).body)
    return _parsed[sha256]
