import pytest


class ScriptedWire:
    """Expects these requests in this order, and answers each with its reply."""

    def __init__(self, *exchanges, piece_size=64):
        self.left = [(bytes.fromhex(request), bytes.fromhex(reply)) for request, reply in exchanges]
        self.unread = b""
        self.piece_size = piece_size

    def write(self, data):
        assert self.left, f"unexpected request {data.hex(' ')}"
        request, reply = self.left.pop(0)
        assert data.hex(" ") == request.hex(" ")
        self.unread += reply

    def read(self, size):
        size = min(size, self.piece_size)
        piece, self.unread = self.unread[:size], self.unread[size:]
        return piece


class Clock:
    now_s = 100.0

    def __call__(self):
        return self.now_s


@pytest.fixture
def scripted_wire():
    wires = []

    def make(*exchanges, **options):
        wires.append(ScriptedWire(*exchanges, **options))
        return wires[-1]

    yield make
    assert [wire.left for wire in wires if wire.left] == []


@pytest.fixture
def clock():
    return Clock()
