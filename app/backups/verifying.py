"""Works out every stored hash again, and looks for what each refers to."""

import hashlib
import os
from dataclasses import dataclass, field
from itertools import chain
from tempfile import TemporaryFile

from pydantic import ValidationError
from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from app.blobs import store
from app.blobs.models import BlobPart
from app.chambers.models import ChamberLog
from app.core.database import driver_connection
from app.core.text import plural
from app.datasets.models import Dataset
from app.fruit.models import EventRow
from app.protocols.models import StoredProtocol
from app.protocols.schema import Protocol
from app.training.models import Fit
from app.trials.models import Trial
from ml.bundle import BundleError, open_bundle, write_bundle
from ml.bundle.limits import MAX_BYTES, MAX_ROWS

_HOLDERS = (
    ("the signals of trial", Trial.id, Trial.signals_sha256),
    ("the original file of trial", Trial.id, Trial.details["file"]["sha256"].astext),
    ("a photo of the fruit with id", EventRow.fruit_id, EventRow.data["sha256"].astext),
    ("the file of chamber log", ChamberLog.id, ChamberLog.file_sha256),
    ("the readings of chamber log", ChamberLog.id, ChamberLog.readings_sha256),
    ("the bundle of the dataset with id", Dataset.id, Dataset.bundle_sha256),
    ("a model of run", Fit.run_id, Fit.model_sha256),
    ("the outputs of a model of run", Fit.run_id, Fit.outputs_sha256),
)


@dataclass
class Findings:
    blobs: int = 0
    datasets: int = 0
    protocols: int = 0
    faults: list[str] = field(default_factory=list)

    @property
    def checked(self) -> str:
        blobs, datasets = plural(self.blobs, "stored file"), plural(self.datasets, "dataset")
        return f"{blobs}, {datasets} and {plural(self.protocols, 'protocol')}"


def verify(db: Session) -> Findings:
    found = Findings()
    damaged = _damaged_blobs(db, found)
    unexplained = set(damaged)
    for what, number, sha256 in _HOLDERS:
        is_stored = exists().where(BlobPart.sha256 == sha256)
        query = select(number, sha256).where(sha256.is_not(None), sha256.in_(damaged) | ~is_stored)
        for own, hashed in db.execute(query.order_by(number)):
            found.faults.append(f"{'Damaged' if hashed in damaged else 'Missing'}: {what} {own}.")
            unexplained.discard(hashed)
    found.faults += [
        f"Damaged: the stored file {sha256}, which nothing uses." for sha256 in sorted(unexplained)
    ]
    for dataset in db.scalars(select(Dataset).order_by(Dataset.id)).all():
        # The reader takes no more than an import may have, so a larger one is vouched for by its file's hash.
        if (
            dataset.bundle_sha256 not in damaged
            and dataset.rows <= MAX_ROWS
            and dataset.bundle_bytes < MAX_BYTES
        ):
            found.datasets += 1
            if _content_hash(db, dataset) != dataset.content_hash:
                found.faults.append(f"Wrong: the content hash of the dataset with id {dataset.id}.")
    for stored in db.scalars(select(StoredProtocol)):
        found.protocols += 1
        if _protocol_hash(stored) != stored.sha256:
            found.faults.append(f"Damaged: the protocol {stored.sha256}.")
    return found


def _damaged_blobs(db: Session, found: Findings) -> set[str]:
    damaged, current, digest = set(), None, hashlib.sha256()
    with driver_connection(db).cursor(binary=True) as cursor:
        parts = cursor.stream("SELECT sha256, data FROM blob_part ORDER BY sha256, number")
        for sha256, data in chain(parts, [(None, b"")]):
            if sha256 != current:
                if current and digest.hexdigest() != current:
                    damaged.add(current)
                current, digest = sha256, hashlib.sha256()
                found.blobs += sha256 is not None
            digest.update(data)
    return damaged


def _content_hash(db: Session, dataset: Dataset) -> str | None:
    with TemporaryFile() as file, open(os.devnull, "wb") as nowhere:  # noqa: PTH123
        file.writelines(store.parts(db, dataset.bundle_sha256))
        try:
            with open_bundle(file, is_ours=True) as bundle:
                return write_bundle(nowhere, bundle.table, bundle.samples()).content_hash
        except BundleError:
            return None


def _protocol_hash(stored: StoredProtocol) -> str | None:
    """Without the settings that protocols have gained since it was stored."""
    try:
        text = Protocol.model_validate(stored.body).model_dump_json(exclude_unset=True)
    except ValidationError:
        return None
    return hashlib.sha256(text.encode()).hexdigest()
