"""The protocols that ship with fruitlab, and the stored versions that studies follow."""

import hashlib
import tomllib
from functools import cache
from pathlib import Path

from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from app.core.errors import Refusal
from app.protocols.models import StoredProtocol
from app.protocols.schema import Protocol

# Addressed by content, so an entry can never be stale.
_parsed: dict[str, Protocol] = {}


@cache
def shipped() -> dict[str, Protocol]:
    files = sorted((Path(__file__).parent / "shipped").glob("*.toml"))
    return {file.stem: Protocol.model_validate(tomllib.loads(file.read_text("utf-8"))) for file in files}


def shipped_or_raise(key: str) -> Protocol:
    if key not in shipped():
        raise Refusal(f"There is no protocol “{key}”. Choose from: {', '.join(shipped())}.", field="protocol")
    return shipped()[key]


def store(db: Session, protocol: Protocol) -> str:
    sha256 = hashlib.sha256(protocol.model_dump_json().encode()).hexdigest()
    body = protocol.model_dump(mode="json")
    db.execute(insert(StoredProtocol).values(sha256=sha256, body=body).on_conflict_do_nothing())
    return sha256


def load(db: Session, sha256: str) -> Protocol:
    if sha256 not in _parsed:
        _parsed[sha256] = Protocol.model_validate(db.get_one(StoredProtocol, sha256).body)
    return _parsed[sha256]
