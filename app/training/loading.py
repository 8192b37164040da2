"""What a worker reads from the database: signals, kept for its next job, and models."""

from functools import lru_cache
from tempfile import TemporaryFile

from sqlalchemy import Engine

from app.blobs import store
from ml import model
from ml.bundle import Table, open_bundle
from ml.fit import Model
from ml.signals import Sample


@lru_cache(maxsize=1)
def bundle_of(engine: Engine, sha256: str) -> tuple[Table, list[Sample]]:
    with TemporaryFile() as file:
        file.writelines(store.stream(engine, sha256))
        file.seek(0)
        with open_bundle(file) as bundle:
            return bundle.table, list(bundle.samples())


def model_of(engine: Engine, sha256: str | None) -> Model:
    assert sha256
    return model.load(b"".join(store.stream(engine, sha256)))
