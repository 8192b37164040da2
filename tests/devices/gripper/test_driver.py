import pytest
from hypothesis import given
from hypothesis import strategies as st

from devices.gripper import driver, modbus
from devices.gripper.driver import Gripper
from devices.gripper.modbus import is_sealed, seal
from devices.gripper.registers import Fingers
from devices.gripper.units import STOCK_FINGERS
from devices.port import DeviceError

ASK = "09 03 07 D0 00 03 04 0E"
WRITTEN = "09 10 03 E8 00 03 01 30"
RESET = "09 10 03 E8 00 03 06 00 00 00 00 00 00 73 30"
ACTIVATE = "09 10 03 E8 00 03 06 01 00 00 00 00 00 72 E1"
CLOSE = "09 10 03 E8 00 03 06 09 00 00 FF 3B 00 50 A9"
STOP = "09 10 03 E8 00 03 06 01 00 00 FF 3B 00 51 E1"
OPEN = "09 10 03 E8 00 03 06 09 00 00 00 FF FF 72 19"
ACTIVATING = "09 03 06 11 00 00 00 00 00 45 F4"
READY = "09 03 06 31 00 00 00 03 00 42 64"
CLOSING = "09 03 06 39 00 00 FF 0E 0A F7 8B"
HOLDING = "09 03 06 B9 00 00 FF 46 00 5E 4C"
CLOSED_EMPTY = "09 03 06 F9 00 00 FF E6 00 28 8C"
LINK_WAS_SILENT = "09 03 06 31 00 09 00 03 00 41 F8"


def status_reply(registers):
    return seal(bytes.fromhex(f"09 03 06 {registers}")).hex()


INACTIVE = status_reply("00 00 00 00 03 00")


def test_a_grasp_sends_the_documented_bytes(scripted_wire):
    gripper = Gripper(
        scripted_wire(
            (ASK, READY), (CLOSE, WRITTEN), (ASK, CLOSING), (ASK, HOLDING), (STOP, WRITTEN), (OPEN, WRITTEN)
        )
    )
    gripper.read_status()
    gripper.close(speed_mm_s=50, force_n=20)
    assert gripper.read_status().is_moving and not gripper.has_arrived
    status = gripper.read_status()
    assert gripper.has_arrived and status.fingers is Fingers.BLOCKED_CLOSING
    assert STOCK_FINGERS.opening_mm(status.position) == pytest.approx(59.9, abs=0.05)
    gripper.stop()
    gripper.open()


def test_the_last_moves_ending_is_not_taken_for_this_ones(scripted_wire, monkeypatch):
    monkeypatch.setattr(driver, "_STALE_STATUS_S", 60)
    lingering = status_reply("F9 00 00 FF 03 00")
    replies = [(ASK, reply) for reply in (lingering, CLOSING, CLOSED_EMPTY)]
    gripper = Gripper(scripted_wire((ASK, READY), (CLOSE, WRITTEN), *replies))
    gripper.read_status()
    gripper.close(speed_mm_s=50, force_n=20)
    assert [gripper.read_status() and gripper.has_arrived for _ in replies] == [False, False, True]


def test_activation_is_a_reset_and_a_set_and_stop_ends_it(scripted_wire):
    gripper = Gripper(
        scripted_wire((RESET, WRITTEN), (ACTIVATE, WRITTEN), (ASK, ACTIVATING), (RESET, WRITTEN))
    )
    gripper.activate()
    gripper.stop()


def test_nothing_is_written_to_an_inactive_gripper(scripted_wire):
    gripper = Gripper(scripted_wire((ASK, INACTIVE)))
    gripper.stop()
    for move in (gripper.open, lambda: gripper.close(speed_mm_s=50, force_n=20)):
        with pytest.raises(DeviceError, match="not activated"):
            move()


@pytest.mark.parametrize(("code", "words"), [("08", "too hot"), ("0E", "too much current"), ("03", "0x03")])
def test_faults_are_told_in_words(scripted_wire, code, words):
    assert words in Gripper(scripted_wire((ASK, status_reply(f"31 00 {code} 00 03 00")))).read_status().fault


def test_a_link_that_was_silent_is_no_fault(scripted_wire):
    assert Gripper(scripted_wire((ASK, LINK_WAS_SILENT))).read_status().fault is None


@pytest.mark.parametrize("noise", ["", "00 FF 09", WRITTEN, READY[:14]])
@pytest.mark.parametrize("piece_size", [1, 64])
def test_a_reply_is_found_in_pieces_and_after_noise(scripted_wire, noise, piece_size):
    wire = scripted_wire((ASK, f"{noise} {HOLDING}"), piece_size=piece_size)
    assert Gripper(wire).read_status().position == 70


@pytest.mark.parametrize(
    ("reply", "words"),
    [("", "does not answer"), (WRITTEN[:11], "garbled"), (WRITTEN[:-1] + "1", "garbled"), (READY, "garbled")],
)
def test_a_move_with_a_bad_reply_fails_and_is_not_sent_again(scripted_wire, monkeypatch, reply, words):
    gripper = Gripper(scripted_wire((ASK, READY), (CLOSE, reply)))
    gripper.read_status()
    monkeypatch.setattr(modbus, "_REPLY_TIMEOUT_S", 0.02)
    with pytest.raises(DeviceError, match=words):
        gripper.close(speed_mm_s=50, force_n=20)


def test_the_crc_has_the_standard_check_value():
    assert seal(b"123456789")[-2:] == bytes.fromhex("37 4B")


@given(st.binary(min_size=1, max_size=40), st.integers(0))
def test_any_flipped_bit_breaks_the_seal(body, bit):
    frame = bytearray(seal(body))
    assert is_sealed(bytes(frame))
    frame[bit // 8 % len(frame)] ^= 1 << bit % 8
    assert not is_sealed(bytes(frame))
