"""The arrays of an untrusted npz file: their headers first, and their data only on request."""

import io
import math
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import IO, Any, BinaryIO

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from ml.bundle import limits
from ml.bundle.errors import BundleError
from ml.bundle.limits import MIB

Take = Callable[[int], NDArray[Any]]
"""Gives the next so many entries along an array's first axis, in C order and native byte order."""

_HEADER_BYTES = 4096
_SMALL_BYTES = 16384
_DIRECTORY_BYTES = MIB // 4
_BLOCK_BYTES = 16 * MIB
_HEADER_READERS = {(1, 0): npy.read_array_header_1_0, (2, 0): npy.read_array_header_2_0}
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, OverflowError, ValueError)


@dataclass(frozen=True)
class Member:
    key: str
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    _fortran_order: bool
    _data_offset: int
    _archive: zipfile.ZipFile
    _whole: bytes | None
    """Of a small array, which is read along with its header."""

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def entry_bytes(self) -> int:
        return math.prod(self.shape[1:]) * self.dtype.itemsize

    def require(self, kinds: str, described: str, *shapes: tuple[int, ...]) -> None:
        """`kinds` are numpy's dtype kinds. With no `shapes`, any shape will do."""
        if self.dtype.kind not in kinds:
            raise BundleError(self.key, f"must hold {described}, not {self.dtype.name}.")
        if shapes and self.shape not in shapes:
            raise BundleError(self.key, f"must have the shape {shapes[0]}, not {self.shape}.")

    def read(self) -> NDArray[Any]:
        """All of a scalar or a one-dimensional array, as the latter."""
        with self._data() as data:
            return self._values(data, self.size)

    @contextmanager
    def entries(self) -> Iterator[Take]:
        """The checksum is compared when the last entry is taken, or earlier."""
        with self._data() as data:
            if not self._fortran_order:
                step = math.prod(self.shape[1:])
                yield lambda count: self._values(data, count * step).reshape(count, *self.shape[1:])
                return
            with tempfile.TemporaryFile() as spool:
                with _damage_blamed_on(self.key):
                    shutil.copyfileobj(data, spool)
                self._require_length(spool.tell(), self.size)
                spool.flush()
                yield _FortranEntries(spool, self).take

    @contextmanager
    def _data(self) -> Iterator[IO[bytes]]:
        with io.BytesIO(self._whole) if self._whole else self._archive.open(f"{self.key}.npy") as data:
            with _damage_blamed_on(self.key):
                data.read(self._data_offset)
            yield data

    def _values(self, data: IO[bytes], count: int) -> NDArray[Any]:
        with _damage_blamed_on(self.key):
            raw = data.read(count * self.dtype.itemsize)
        self._require_length(len(raw), count)
        return np.frombuffer(raw, self.dtype).astype(self.dtype.newbyteorder("="))

    def _require_length(self, length_bytes: int, count: int) -> None:
        if length_bytes != count * self.dtype.itemsize:
            raise BundleError(self.key, "is cut short.")


class _FortranEntries:
    """Each entry of a Fortran-ordered array is spread over the whole file, so they are gathered in blocks."""

    def __init__(self, spool: IO[bytes], member: Member) -> None:
        self._spool = spool
        self._member = member
        self._next = 0
        self._block: NDArray[Any] = np.empty((0, *member.shape[1:]), member.dtype)

    def take(self, count: int) -> NDArray[Any]:
        if count > len(self._block):
            self._block = self._gather(max(count, _BLOCK_BYTES // self._member.entry_bytes))
        taken, self._block = self._block[:count], self._block[count:]
        self._next += count
        return taken.astype(taken.dtype.newbyteorder("="), order="C")

    def _gather(self, count: int) -> NDArray[Any]:
        dtype, (length, *entry_shape) = self._member.dtype, self._member.shape
        count = min(count, length - self._next)
        block = np.empty((math.prod(entry_shape), count), dtype)
        line_bytes = length * dtype.itemsize
        # One map of the whole file would keep all of it resident.
        lines_per_window = max(1, _BLOCK_BYTES // line_bytes)
        for first in range(0, len(block), lines_per_window):
            lines = block[first : first + lines_per_window]
            window = np.memmap(self._spool, dtype, "r", first * line_bytes, (len(lines), length))
            lines[:] = window[:, self._next : self._next + count]
        return block.reshape(*reversed(entry_shape), count).T


class _DirectoryGuard:
    """ZipFile loads its whole directory in one read, and builds ten times that in objects."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.tell = file.tell
        self.seek = file.seek

    def read(self, size: int = -1) -> bytes:
        if size > _DIRECTORY_BYTES:
            raise BundleError("file", "lists far more arrays than a bundle can have.")
        return self._file.read(size)


@contextmanager
def open_members(file: BinaryIO) -> Iterator[dict[str, Member]]:
    file_bytes = file.seek(0, io.SEEK_END)
    with _damage_blamed_on("file", "is not a complete .npz file"):
        zipfile.ZipFile(_DirectoryGuard(file)).close()
    with zipfile.ZipFile(file) as archive:
        _check_expansion(sum(entry.file_size for entry in archive.infolist()), file_bytes)
        members: dict[str, Member] = {}
        for entry in archive.infolist():
            member = _read_header(archive, entry, file_bytes)
            if members.setdefault(member.key, member) is not member:
                raise BundleError(member.key, "is in the file twice.")
        yield members


def _check_expansion(expanded_bytes: int, file_bytes: int) -> None:
    expands = f"expands to {expanded_bytes / MIB:,.0f} MiB"
    if expanded_bytes > limits.MAX_BYTES:
        raise BundleError("file", f"{expands}; the limit is {limits.MAX_BYTES // MIB:,} MiB.")
    if expanded_bytes > limits.EXPANSION_ALLOWANCE_BYTES + limits.MAX_EXPANSION * file_bytes:
        raise BundleError(
            "file",
            f"{expands}, over {limits.MAX_EXPANSION} times its size. "
            "If it is real data, save it uncompressed, with np.savez.",
        )


def _read_header(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, file_bytes: int) -> Member:
    key = entry.filename.removesuffix(".npy")
    if key == entry.filename or not key.isprintable() or len(key) > 2 * limits.MAX_NAME_CHARS:
        raise BundleError("file", f"holds {entry.filename[:80]!r}, which is not an array of a bundle.")
    # The directory has no checksum, and a wrong length in it turns the entries that follow into a comment.
    if b"PK\1\2" in entry.comment + entry.extra + entry.orig_filename.encode():
        raise BundleError("file", "has a damaged list of arrays.")
    if entry.flag_bits & 1:
        raise BundleError(key, "is encrypted.")
    # zipfile puts no bound on what one read of bzip2 or LZMA data expands to.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise BundleError(key, "is compressed by a method other than deflate.")
    if not 0 <= entry.header_offset <= file_bytes - entry.compress_size:
        raise BundleError(key, "lies outside the file, which is damaged.")
    with _damage_blamed_on(key), archive.open(entry) as data:
        start = data.read(_SMALL_BYTES)
    try:
        # After the magic string and the version comes the header's length, in 2 bytes or from version 2 in 4.
        end = int.from_bytes(start[8:10], "little") + (10 if start[6] == 1 else 12)
        shape, fortran_order, dtype, offset = _parsed(start[: min(end, _HEADER_BYTES)])
    except Exception as error:  # The header is Python source, and parsing it can fail in many ways.
        raise BundleError(key, "has no readable .npy header.") from error
    if dtype.kind not in "biufSU" or dtype.itemsize == 0 or (dtype.kind == "f" and dtype.itemsize > 8):
        raise BundleError(key, f"must hold plain numbers or text, not {dtype.name}.")
    if any(length < 1 for length in shape):
        raise BundleError(key, f"is empty: its shape is {shape}.")
    whole = start if len(start) == entry.file_size else None
    member = Member(key, dtype, tuple(map(int, shape)), fortran_order, offset, archive, whole)
    if offset + member.size * dtype.itemsize != entry.file_size:
        raise BundleError(
            key,
            f"declares {dtype.name} of shape {shape}, but holds {entry.file_size - offset:,} bytes.",
        )
    return member


@lru_cache
def _parsed(header: bytes) -> tuple[tuple[int, ...], bool, np.dtype[Any], int]:
    """Trials that are sent one at a time all have the same headers, which are slow to parse."""
    start = io.BytesIO(header)
    return *_HEADER_READERS[npy.read_magic(start)](start), start.tell()


@contextmanager
def _damage_blamed_on(key: str, problem: str = "is damaged") -> Iterator[None]:
    try:
        yield
    except BundleError:
        raise
    except _ZIP_ERRORS as error:
        raise BundleError(key, f"{problem} ({str(error)[:100] or 'it ends early'}).") from error
