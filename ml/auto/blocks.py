"""Features come in blocks, and a row has those of the streams that it holds."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

Table = NDArray[np.float32]
Mask = NDArray[np.bool_]


class Block(NamedTuple):
    kind: str
    stream: str
    beside: tuple[str, ...] = ()
    """The other streams that a row must hold."""
    role: Literal["plain", "linear", "radial", "spare"] = "plain"
    """A linear block keeps its proportions, for PLS. A radial one also gets a kernel ridge. A spare one
    is read only for a grasp that lacks its pressure."""

    @property
    def needs(self) -> frozenset[str]:
        return frozenset((self.stream, *self.beside))


Columns = dict[Block, slice]
Found = dict[Block, dict[int, Table]]
"""Each block's values, by row."""


def collect(rows: Iterable[tuple[int, Mapping[Block, Any]]]) -> Found:
    """From each row's number and its blocks, where a block is a list of arrays."""
    found: Found = {}
    for row, blocks in rows:
        for block, parts in blocks.items():
            found.setdefault(block, {})[row] = np.concatenate(parts, axis=None, dtype=np.float32)
    return found
