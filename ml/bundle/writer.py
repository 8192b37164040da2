import hashlib
import io
import json
import math
import zipfile
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from tempfile import TemporaryFile
from typing import Any, BinaryIO

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from ml.bundle.errors import BundleError
from ml.bundle.spool import Pieces, StreamSpool
from ml.bundle.streams import StreamShape, no_signal
from ml.bundle.table import FORMAT, Column, Table, check_table
from ml.signals import Sample

_UNIX = 3


@dataclass(frozen=True)
class Written:
    """`content_hash` is a SHA-256, in hex, over the name, type, shape and values of each array but meta."""

    content_hash: str
    streams: list[StreamShape]


class _ForwardOnly:
    """ZipFile writes other bytes where it can seek, and a bundle is to be the same in a file and a pipe."""

    def __init__(self, out: BinaryIO) -> None:
        self._out = out
        self.abandoned = False

    def write(self, data: bytes) -> int:
        if not self.abandoned:
            self._out.write(data)
        return len(data)

    def flush(self) -> None:
        self._out.flush()

    def close(self) -> None:
        """The caller closes its own file."""


def write_bundle(out: BinaryIO, table: Table, samples: Iterable[Sample]) -> Written:
    """Equal input gives equal bytes. Nothing reaches `out` until every row has been checked."""
    check_table(table)
    meta = json.dumps(table.meta | {"format": FORMAT}, sort_keys=True, ensure_ascii=False)
    arrays = {key: Pieces.whole(_column_array(values)) for key, values in table.columns().items()}
    with ExitStack() as files:
        spools = _spool(samples, len(table.fruit), files)
        for spool in spools:
            arrays |= spool.arrays()
        # ZipFile writes its directory even after an error, which would make half a bundle look whole.
        with zipfile.ZipFile(sink := _ForwardOnly(out), "w") as archive:
            try:
                digests = [_write_array(archive, key, arrays[key]) for key in sorted(arrays)]
                _write_array(archive, "meta", Pieces.whole(np.array(meta)))
            except BaseException:
                sink.abandoned = True
                raise
    return Written(hashlib.sha256(b"".join(digests)).hexdigest(), [spool.shape() for spool in spools])


def _spool(samples: Iterable[Sample], rows: int, files: ExitStack) -> list[StreamSpool]:
    spools: dict[str, StreamSpool] = {}
    row = -1
    for row, sample in enumerate(samples):
        if row == rows:
            raise BundleError("fruit", f"has {rows} rows, but there are more samples.")
        if not sample:
            raise no_signal(row)
        for name, signal in sample.items():
            if name not in spools:
                values, times = (files.enter_context(TemporaryFile()) for _ in range(2))  # noqa: SIM115
                spools[name] = StreamSpool(name, signal, rows, values, times)
            spools[name].add(row, signal)
    if row + 1 < rows:
        raise BundleError("fruit", f"has {rows} rows, but there are only {row + 1} samples.")
    return [spools[name] for name in sorted(spools)]


def _column_array(values: Column) -> NDArray[Any]:
    if isinstance(values[0], str):
        return np.array(values, dtype=str)
    numbers = np.array(values, dtype=np.float64)
    # NaN has many bit patterns and zero has two, and a trip through a database keeps none apart.
    return np.where(np.isnan(numbers), np.nan, numbers + 0.0)


def _write_array(archive: zipfile.ZipFile, key: str, array: Pieces) -> bytes:
    """Returns the array's digest. It leaves out the npy header, whose padding varies with numpy's version."""
    dtype = array.dtype.newbyteorder("<")
    digest = hashlib.sha256(json.dumps([key, dtype.str, array.shape]).encode())
    header = io.BytesIO()
    npy.write_array_header_1_0(header, {"descr": dtype.str, "fortran_order": False, "shape": array.shape})
    entry = zipfile.ZipInfo(f"{key}.npy")
    entry.create_system = _UNIX
    # Known in advance, the size lets ZipFile choose ZIP64 where it is needed.
    entry.file_size = header.tell() + math.prod(array.shape) * dtype.itemsize
    with archive.open(entry, "w") as member:
        member.write(header.getvalue())
        for part in array.parts:
            data = part.astype(dtype, copy=False).tobytes()
            digest.update(data)
            member.write(data)
    return digest.digest()
