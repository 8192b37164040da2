"""Keeps an image's features, by its content: in memory, and in a store if one is set."""

import hashlib
import weakref
from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Features = NDArray[np.float32]
Jobs = Mapping[bytes, Callable[[], Features]]

MEMORY_BYTES = 256 * 2**20


class Store(Protocol):
    def complete(self, jobs: Jobs, name: str) -> Mapping[bytes, Features]:
        """A vector for every key: the stored one, else its job's, which is then stored."""


class _Memory:
    """Forgets what was used longest ago."""

    def __init__(self) -> None:
        self._kept: OrderedDict[bytes, Features] = OrderedDict()
        self._bytes = 0

    def recall(self, keys: Sequence[bytes]) -> dict[bytes, Features]:
        return {key: self._kept[key] for key in keys if key in self._kept}

    def keep(self, found: Mapping[bytes, Features]) -> None:
        for key, vector in found.items():
            self._bytes += 0 if key in self._kept else vector.nbytes
            self._kept[key] = vector
            self._kept.move_to_end(key)
        while self._bytes > MEMORY_BYTES:
            self._bytes -= self._kept.popitem(last=False)[1].nbytes


_memory = _Memory()
_store: ContextVar[Store | None] = ContextVar("store", default=None)
_digests: dict[int, bytes] = {}


@contextmanager
def stored_in(store: Store) -> Iterator[None]:
    """Within it, features are looked up in the store and added to it."""
    token = _store.set(store)
    try:
        yield
    finally:
        _store.reset(token)


def cached(
    images: Sequence[NDArray[Any]], work: Callable[[NDArray[Any]], Features], name: str, method: str
) -> Features:
    """(images, features). `method` must differ whenever `work` would give other numbers."""
    keys = [hashlib.sha256(f"{name} {method}".encode() + _digest(image)).digest() for image in images]
    found = _memory.recall(keys)
    jobs: Jobs = {
        key: partial(work, image) for key, image in zip(keys, images, strict=True) if key not in found
    }
    store = _store.get()
    found |= store.complete(jobs, name) if store and jobs else {key: job() for key, job in jobs.items()}
    _memory.keep(found)
    return np.stack([found[key] for key in keys])


def make_read_only(values: object) -> None:
    """Along with the array that it is a view of."""
    if isinstance(values, np.ndarray):
        values.flags.writeable = False
        make_read_only(values.base)


def _digest(image: NDArray[Any]) -> bytes:
    """A read-only image is hashed once: for each split, that would take longer than the fit."""
    if _is_read_only(image) and id(image) in _digests:
        return _digests[id(image)]
    content = hashlib.sha256(f"{image.dtype.str} {image.shape}".encode())
    content.update(np.ascontiguousarray(image).data)
    if _is_read_only(image):
        _digests[id(image)] = content.digest()
        weakref.finalize(image, _digests.pop, id(image), None)
    return content.digest()


def _is_read_only(values: object) -> bool:
    return not isinstance(values, np.ndarray) or (not values.flags.writeable and _is_read_only(values.base))
