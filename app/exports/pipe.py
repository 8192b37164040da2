"""Lets a library that writes to a file feed a download, a piece at a time."""

import hashlib
import io
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

Entry = tuple[str, Iterable[bytes]]
_ALREADY_PACKED = (".jpg", ".jpeg", ".png", ".webp")


class Pipe(io.RawIOBase):
    """What a writer adds as it closes after an error is never drained, so a broken file has no ending."""

    def __init__(self) -> None:
        self._pieces: list[bytes] = []

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._pieces.append(bytes(data))
        return len(self._pieces[-1])

    def drain(self) -> bytes:
        pieces, self._pieces = self._pieces, []
        return b"".join(pieces)


@dataclass(frozen=True)
class Packed:
    sha256: str
    size_bytes: int


def zipped(entries: Iterable[Entry], packed: dict[str, Packed]) -> Iterator[bytes]:
    """Each entry is noted in `packed` before the next is asked for, so a last one can list the others."""
    with zipfile.ZipFile(pipe := Pipe(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, pieces in entries:
            archive.compression = (
                zipfile.ZIP_STORED if name.lower().endswith(_ALREADY_PACKED) else zipfile.ZIP_DEFLATED
            )
            digest = hashlib.sha256()
            # Its size is not known yet, and only a list of pieces is sure to be small.
            with archive.open(name, "w", force_zip64=not isinstance(pieces, list)) as member:
                for piece in pieces:
                    digest.update(piece)
                    member.write(piece)
                    yield pipe.drain()
            packed[name] = Packed(digest.hexdigest(), archive.getinfo(name).file_size)
    yield pipe.drain()
