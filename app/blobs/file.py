"""A stored blob as a file that can be read anywhere. It holds little memory, and no connection."""

import io
from functools import lru_cache
from typing import Any

from sqlalchemy import Engine
from sqlalchemy.orm import Session

from app.blobs.store import PART_BYTES, read_binary

_BLOCK_BYTES = PART_BYTES // 16
# A bundle's arrays are read side by side, each at its own place.
_BLOCKS_KEPT = 16
_BLOCK = "SELECT sha256, substring(data FROM %s FOR %s) FROM blob_part WHERE sha256 = %s AND number = %s"


class BlobFile(io.RawIOBase):
    def __init__(self, engine: Engine, sha256: str, size_bytes: int) -> None:
        self._size_bytes, self._at = size_bytes, 0

        @lru_cache(_BLOCKS_KEPT)
        def block(index: int) -> memoryview:
            part, start = divmod(index * _BLOCK_BYTES, PART_BYTES)
            with Session(engine) as db:
                return memoryview(read_binary(db, _BLOCK, [start + 1, _BLOCK_BYTES, sha256, part])[0][1])

        self._block = block

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._at = max(offset + (0, self._at, self._size_bytes)[whence], 0)
        return self._at

    def readinto(self, buffer: Any) -> int:
        filled, wanted = 0, min(len(buffer), self._size_bytes - self._at)
        while filled < wanted:
            index, start = divmod(self._at + filled, _BLOCK_BYTES)
            piece = self._block(index)[start : start + wanted - filled]
            buffer[filled : filled + len(piece)] = piece
            filled += len(piece)
        self._at += filled
        return filled
