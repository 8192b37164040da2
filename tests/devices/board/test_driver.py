import pytest

from devices.board.driver import Board
from devices.board.frames import Frame, Hello, Kind, encode
from devices.port import DeviceError


def hello(sequence=0, micros=0):
    return encode(Frame(Kind.HELLO, sequence, micros, Hello(20, 200, "uno 1.0").pack()))


def film(sequence, micros):
    return encode(Frame(Kind.VIBRATION, sequence, micros, b"\0\2"))


@pytest.fixture
def hear(scripted_wire, clock):
    wire = scripted_wire(piece_size=4096)
    board = Board(wire, clock=clock)

    def read(data):
        wire.unread += data
        return board.read()

    return read


def test_time_and_sequence_run_on_through_their_wraps(hear):
    samples = hear(hello(65534, 2**32 - 7000) + film(65535, 2**32 - 2000) + film(0, 3000) + film(4, 23000))
    assert [each.device_s for each in samples] == [0.005, 0.01, 0.03]
    assert [each.lost_before for each in samples] == [0, 0, 3]
    assert (samples[0].stream, samples[0].counts) == ("vibration", (512,))


def test_a_scan_stamped_before_the_last_film_reading_is_not_a_wrap(hear):
    scan = encode(Frame(Kind.PRESSURE, 2, 20_000, bytes(72)))
    assert [each.device_s for each in hear(hello() + film(1, 45_000) + scan)] == [0.045, 0.02]


def test_frames_before_the_hello_are_ignored_and_half_a_frame_waits(hear):
    assert hear(film(900, 77) + hello() + film(1, 5000)[:6]) == []
    assert [each.device_s for each in hear(film(1, 5000)[6:])] == [0.005]


@pytest.mark.parametrize(
    ("ran_micros", "after"),
    [(5000, hello()), (3 * 10**9, hello()), (900_000, film(1, 5000))],
    ids=["at once", "after 50 minutes", "hello lost"],
)
def test_a_restart_is_an_error(hear, ran_micros, after):
    hear(hello(7, ran_micros - 5000) + film(8, ran_micros))
    with pytest.raises(DeviceError, match="restarted"):
        hear(after)


def test_a_hello_that_the_sequences_wrap_numbers_zero_is_no_restart(hear):
    samples = hear(hello(65534, 1000) + film(65535, 6000) + hello(0, 11_000) + film(1, 11_000))
    assert [(each.device_s, each.lost_before) for each in samples] == [(0.005, 0), (0.01, 0)]


def test_a_repeated_hello_is_no_restart_and_hides_no_gap(hear):
    samples = hear(hello(221, 10**6) + film(222, 10**6 + 5000) + hello(225, 2 * 10**6) + film(226, 2_005_000))
    assert [(each.device_s, each.lost_before) for each in samples] == [(0.005, 0), (1.005, 2)]


@pytest.mark.parametrize(
    ("first", "allowed_s", "words"), [(b"512,3,4\r\n", 3, "no hello"), (hello(), 1, "fallen silent")]
)
def test_silence_is_an_error(hear, clock, first, allowed_s, words):
    hear(first)
    clock.now_s += allowed_s - 0.1
    assert hear(b"") == []
    clock.now_s += 0.2
    with pytest.raises(DeviceError, match=words):
        hear(b"")
