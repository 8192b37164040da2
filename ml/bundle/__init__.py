"""The bundle: a dataset as one `.npz` file, read and written row by row. See docs/bundle.md."""

from ml.bundle.errors import BundleError
from ml.bundle.limits import MAX_BYTES
from ml.bundle.reader import Bundle, open_bundle
from ml.bundle.streams import StreamShape
from ml.bundle.table import Table
from ml.bundle.writer import Written, write_bundle

__all__ = [
    "MAX_BYTES",
    "Bundle",
    "BundleError",
    "StreamShape",
    "Table",
    "Written",
    "open_bundle",
    "write_bundle",
]
