"""The feature cache in PostgreSQL. Workers that need the same images take turns at them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from sqlalchemy import BigInteger, Engine, cast, func, select, text
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from app.core.database import driver_connection
from app.features.models import ImageFeatures
from ml.images.cache import Features, Jobs

_DTYPE = "<f4"


@dataclass(frozen=True)
class FeatureStore:
    engine: Engine
    on_work: Callable[[str], None]
    """Called before each image. An exception from it ends the work, and what is done stays stored."""

    def complete(self, jobs: Jobs, name: str) -> dict[bytes, Features]:
        with Session(self.engine) as db:
            found = _read(db, list(jobs))
            # An image that another worker is on is passed over. If that worker has still not stored it by
            # the second round, it may be stuck, and doing one image twice is cheaper than waiting.
            for is_first_round in (True, False):
                for key in [key for key in jobs if key not in found]:
                    db.commit()
                    self.on_work(f"{name} features of {len(found):,} of {len(jobs):,} images")
                    if not is_first_round or _claim(db, key):
                        found |= _read(db, [key]) or {key: _write(db, key, jobs[key]())}
            db.commit()
        return found


def _claim(db: Session, key: bytes) -> bool:
    """Until the transaction ends, or its worker dies."""
    number = int.from_bytes(key[:8], signed=True)
    return bool(db.scalar(select(func.pg_try_advisory_xact_lock(cast(number, BigInteger)))))


def _read(db: Session, keys: Sequence[bytes]) -> dict[bytes, Features]:
    with driver_connection(db).cursor(binary=True) as cursor:
        rows = cursor.execute("SELECT key, vector FROM image_features WHERE key = ANY(%s)", [keys])
        return {key: np.frombuffer(vector, _DTYPE) for key, vector in rows}


def _write(db: Session, key: bytes, vector: Features) -> Features:
    # A crash may lose the last few, which is cheaper than waiting for the disk after each.
    db.execute(text("SET LOCAL synchronous_commit = off"))
    row = insert(ImageFeatures).values(key=key, vector=vector.astype(_DTYPE).tobytes())
    db.execute(row.on_conflict_do_nothing())
    return vector
