import hashlib
import io
from collections.abc import Generator, Iterable, Iterator, Sequence
from itertools import count
from typing import BinaryIO, cast

from sqlalchemy import Engine
from sqlalchemy.orm import Session

from app.core.database import driver_connection

PART_BYTES = 4 * 2**20
_INSERT = "INSERT INTO blob_part VALUES (%s, %s, %b) ON CONFLICT DO NOTHING"
_PART = "SELECT sha256, data FROM blob_part WHERE sha256 = %s AND number = %s"


def put(db: Session, data: bytes) -> str:
    return put_file(db, io.BytesIO(data))


def put_file(db: Session, file: BinaryIO) -> str:
    file.seek(0)
    sha256 = hashlib.file_digest(cast(io.BufferedReader, file), "sha256").hexdigest()
    file.seek(0)
    for number, part in enumerate(iter(lambda: file.read(PART_BYTES), b"")):
        db.connection().exec_driver_sql(_INSERT, (sha256, number, part))
    return sha256


def put_many(db: Session, blobs: Iterable[bytes]) -> list[str]:
    hashes, parts = [], []
    for data in blobs:
        hashes.append(sha256 := hashlib.sha256(data).hexdigest())
        for number, start in enumerate(range(0, len(data), PART_BYTES)):
            parts.append((sha256, number, data[start : start + PART_BYTES]))
    if parts:
        db.connection().exec_driver_sql(_INSERT, parts)
    return hashes


def get(db: Session, sha256: str) -> bytes:
    return get_many(db, [sha256])[sha256]


def get_many(db: Session, hashes: Sequence[str]) -> dict[str, bytes]:
    parts: dict[str, list[bytes]] = {}
    query = "SELECT sha256, data FROM blob_part WHERE sha256 = ANY(%s) ORDER BY sha256, number"
    for sha256, data in read_binary(db, query, [list(hashes)]):
        parts.setdefault(sha256, []).append(data)
    return {sha256: b"".join(pieces) for sha256, pieces in parts.items()}


def parts(db: Session, sha256: str) -> Iterator[bytes]:
    for number in count():
        if not (found := read_binary(db, _PART, [sha256, number])):
            return
        yield found[0][1]


def stream(engine: Engine, sha256: str) -> Generator[bytes]:
    """Takes a connection for each part, so that a slow download holds none."""
    with Session(engine) as db:
        for part in parts(db, sha256):
            db.rollback()
            yield part


def read_binary(db: Session, query: str, parameters: list[object]) -> list[tuple[str, bytes]]:
    # SQLAlchemy reads results as text, which would send each byte as two hex digits.
    with driver_connection(db).cursor(binary=True) as cursor:
        return cursor.execute(query.encode(), parameters).fetchall()
