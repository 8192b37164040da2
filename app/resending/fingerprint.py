import hashlib


class Fingerprint:
    """Tells one request from another, as its body arrives in parts of any size."""

    def __init__(self, address: str, boundary: bytes | None) -> None:
        self._hash = hashlib.sha256(f"{address}\n".encode())
        self._delimiter = b"--" + boundary if boundary else None
        self._held = b""

    def add(self, part: bytes) -> None:
        if self._delimiter is None:
            self._hash.update(part)
            return
        # A client draws a new multipart boundary for each sending, so it is left out.
        *whole, rest = (self._held + part).split(self._delimiter)
        # The end may be the start of a delimiter.
        self._hash.update(b"--\0".join([*whole, rest[: -len(self._delimiter)]]))
        self._held = rest[-len(self._delimiter) :]

    def sha256(self) -> str:
        whole = self._hash.copy()
        whole.update(self._held)
        return whole.hexdigest()
