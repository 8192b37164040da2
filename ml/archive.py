"""The file of a saved model: an npz of plain arrays, one of which is versioned JSON. Never a pickle."""

import io
import json
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ml.errors import UnreadableModel

VERSION = 1


def pack(kind: str, fields: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> bytes:
    meta = json.dumps({"version": VERSION, "kind": kind, "fields": fields})
    file = io.BytesIO()
    np.savez(file, allow_pickle=False, meta=np.array(meta), **arrays)
    return file.getvalue()


def unpack(data: bytes) -> tuple[str, dict[str, Any], dict[str, NDArray[Any]]]:
    """The kind, fields and arrays that `pack` was given."""
    with np.lib.npyio.NpzFile(io.BytesIO(data), allow_pickle=False) as file:
        arrays = dict(file)
    meta = json.loads(str(arrays.pop("meta")))
    if meta["version"] != VERSION:
        raise UnreadableModel(f"it is in format {meta['version']}, and this fruitlab reads format {VERSION}")
    return meta["kind"], meta["fields"], arrays
