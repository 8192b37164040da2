import pytest
from hypothesis import given
from hypothesis import strategies as st

from devices.board import cobs
from devices.board.frames import Frame, FrameReader, Kind, encode

FILM = Frame(Kind.VIBRATION, 1, 1_000_000, (512).to_bytes(2, "little"))

frames = st.sampled_from([(Kind.PRESSURE, 72), (Kind.VIBRATION, 2), (Kind.THIN_FILM, 2)]).flatmap(
    lambda shape: st.builds(
        Frame,
        st.just(shape[0]),
        st.integers(0, 2**16 - 1),
        st.integers(0, 2**32 - 1),
        st.binary(min_size=shape[1], max_size=shape[1]),
    )
)


def test_a_known_frame_has_its_known_bytes():
    assert encode(FILM) == bytes.fromhex("03 02 01 04 40 42 0F 01 04 02 91 52 00")
    assert cobs.decode(encode(FILM)[:-1]) == bytes.fromhex("02 01 00 40 42 0F 00 00 02 91 52")


@pytest.mark.parametrize(
    ("plain", "stuffed"),
    [(b"\0", b"\1\1"), (b"\x11\x22\0\x33", b"\3\x11\x22\2\x33"), (b"a" * 255, b"\xff" + b"a" * 254 + b"\2a")],
)
def test_stuffing_follows_the_standard(plain, stuffed):
    assert cobs.encode(plain) == stuffed


@given(st.lists(st.sampled_from([b"\0", b"a" * 253, b"a"]) | st.binary(max_size=4), max_size=8).map(b"".join))
def test_stuffing_removes_zeros_and_is_undone(data):
    assert 0 not in cobs.encode(data)
    assert cobs.decode(cobs.encode(data)) == data


@given(st.lists(frames, max_size=5), st.integers(1, 100), st.binary(max_size=600))
def test_frames_survive_any_split_and_any_noise_before_them(sent, piece_size, noise):
    wire, reader = noise + b"\0" + b"".join(map(encode, sent)), FrameReader()
    pieces = (wire[start : start + piece_size] for start in range(0, len(wire), piece_size))
    assert [frame for piece in pieces for frame in reader.feed(piece)] == sent


@given(frames, st.integers(0), st.integers(1, 255))
def test_a_damaged_frame_is_counted_and_the_next_is_read(frame, place, flip):
    wire, reader = bytearray(encode(frame)), FrameReader()
    wire[place % (len(wire) - 1)] ^= flip
    assert reader.feed(bytes(wire) + encode(FILM)) == [FILM]
    assert reader.bad_frames >= 1


@pytest.mark.parametrize("frame", [Frame(Kind.PRESSURE, 0, 0, b"ab"), Frame(9, 0, 0, b"ab")])
def test_a_sound_checksum_does_not_excuse_a_wrong_size_or_type(frame):
    reader = FrameReader()
    assert (reader.feed(encode(frame)), reader.bad_frames) == ([], 1)
