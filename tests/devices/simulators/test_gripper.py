import pytest

from devices.simulators.gripper import SimulatedGripper
from devices.simulators.hand import Hand

ASK = "09 03 07 D0 00 03 04 0E"
CLOSE = "09 10 03 E8 00 03 06 09 00 00 FF 3B 00 50 A9"


@pytest.fixture
def gripper(clock):
    return SimulatedGripper(Hand(), clock=clock)


def answer(gripper, request):
    return gripper.answer(bytes.fromhex(request)).hex(" ").upper()


def test_it_answers_with_the_documented_bytes(gripper, clock):
    assert answer(gripper, ASK) == "09 03 06 31 00 00 00 03 00 42 64"
    clock.now_s += 2
    assert answer(gripper, ASK) == "09 03 06 31 00 09 00 03 00 41 F8"
    assert answer(gripper, CLOSE) == "09 10 03 E8 00 03 01 30"
    clock.now_s += 0.9
    assert answer(gripper, ASK).startswith("09 03 06 39 00 00 FF 7B")
    clock.now_s += 0.9
    assert answer(gripper, ASK) == "09 03 06 F9 00 00 FF E6 00 28 8C"
    assert [motion.kind for motion in gripper.motions] == ["close"]


@pytest.mark.parametrize("request_bytes", [ASK[:-1] + "F", ASK[:11], CLOSE[:-1] + "0", "01" + ASK[2:]])
def test_a_bad_request_gets_silence_and_moves_nothing(gripper, request_bytes):
    assert (answer(gripper, request_bytes), gripper.motions) == ("", [])
