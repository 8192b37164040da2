"""Consistent Overhead Byte Stuffing, which frees the zero byte to end frames.

The package of this name needs a C compiler everywhere but on Windows.
"""

_LONGEST_RUN = 254


def encode(data: bytes) -> bytes:
    stuffed = bytearray()
    for run in data.split(b"\0"):
        for start in range(0, len(run) + 1, _LONGEST_RUN):
            block = run[start : start + _LONGEST_RUN]
            stuffed += bytes([len(block) + 1]) + block
    return bytes(stuffed)


def decode(stuffed: bytes) -> bytes:
    data, start = bytearray(), 0
    while start < len(stuffed):
        end = start + stuffed[start]
        if not start < end <= len(stuffed):
            raise ValueError("A block's length does not fit its frame.")
        data += stuffed[start + 1 : end]
        if end < len(stuffed) and stuffed[start] <= _LONGEST_RUN:
            data.append(0)
        start = end
    return bytes(data)
