"""What a worker reads from the database: signals, kept for its next job, and models."""

from functools import lru_cache
from tempfile import TemporaryFile

from sqlalchemy import Engine

from app.blobs import store
from ml import model
from ml.bundle import Table, open_bundle
from ml.fit import Model
from ml.images.cache import make_read_only
from ml.signals import Sample


@lru_cache(maxsize=1)
def bundle_of(engine: Engine, sha256: str) -> tuple[Table, list[Sample]]:
    # The cache would let go of the last dataset only once this one is in memory beside it.
    bundle_of.cache_clear()
    with TemporaryFile() as file:
        file.writelines(store.stream(engine, sha256))
        file.seek(0)
        with open_bundle(file) as bundle:
            samples = list(bundle.samples())
    for sample in samples:
        for signal in sample.values():
            make_read_only(signal.values)
    return bundle.table, samples


def model_of(engine: Engine, sha256: str | None) -> Model:
    assert sha256
    return model.load(b"".join(store.stream(engine, sha256)))
