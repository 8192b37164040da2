import pytest
from hypothesis import given
from hypothesis import strategies as st

from devices.arm.elfin import ArmSettings, Elfin
from devices.arm.link import decode, encode
from devices.port import DeviceError

POSE = (0, 0, 90, 0, 90, 0)
WAYPOINT = "WayPoint,0,0,0,0,0,0,0,0,0,90,0,90,0,TCP,Base,10,20,0,0,1,0,0,0,m1,;"
ACCEPTED = (WAYPOINT, "WayPoint,OK,;")
STOPPED = ("GrpStop,0,;", "GrpStop,OK,;")


def state(fields):
    return "ReadRobotState,0,;", f"ReadRobotState,OK,{fields},;"


def joints(angles):
    return "ReadActPos,0,;", f"ReadActPos,OK,{angles},{'0,' * 18};"


MOVING = state("1,1,0,0,0,0,0,0,0,1,1,0,0")
BLENDING = state("0,1,0,0,0,0,0,0,0,1,1,0,0")
STILL = state("0,1,0,0,0,0,0,0,0,1,1,1,1")


@pytest.fixture
def elfin(scripted_wire, clock):
    def make(*exchanges, dialect="newer"):
        wire = scripted_wire(*[[text.encode().hex() for text in exchange] for exchange in exchanges])
        read = wire.read

        def read_or_time_out(size):
            clock.now_s += 0.5 * (not wire.unread)
            return read(size)

        wire.read = read_or_time_out
        return Elfin(wire, ArmSettings(dialect=dialect), clock=clock)

    return make


def test_a_move_in_the_newer_dialect_sends_the_documented_bytes(elfin):
    enabled = ("GrpEnable,0,;", "GrpEnable,OK,;")
    arm = elfin(enabled, STILL, ACCEPTED, MOVING, BLENDING, STILL, joints("0,0,90.01,0,90,-0.02"), STOPPED)
    arm.enable()
    arm.move_to(POSE)
    assert [arm.has_arrived() for _ in range(3)] == [False, False, True]
    arm.stop()


def test_a_move_in_the_older_dialect_sends_the_documented_bytes(elfin):
    arm = elfin(
        ("GrpPowerOn,0,;", "GrpPowerOn,OK,;"),
        ("ReadMoveState,0,;", "ReadMoveState,OK,0,;"),
        ("SetOverride,0,0.1,;", "SetOverride,OK,;"),
        ("MoveJ,0,0,-12.5,90,0,100,0,;", "MoveJ,OK,;"),
        *[("ReadMoveState,0,;", f"ReadMoveState,OK,{code},;") for code in (1013, 1009, 0)],
        ("ReadAcsActualPos,0,;", "ReadAcsActualPos,OK,0,-12.5,90,0,100,0,;"),
        ("ReadMoveState,0,;", "ReadMoveState,OK,1025,;"),
        dialect="older",
    )
    arm.enable()
    arm.move_to((-0.0001, -12.5, 90, 0, 100, 0))
    assert [arm.has_arrived() for _ in range(3)] == [False, False, True]
    assert "an error (1025)" in arm.read_state().problem


def test_standing_elsewhere_is_not_arrival_and_soon_an_error(elfin, clock):
    elsewhere = [STILL, joints("0,0,60,0,90,0")]
    arm = elfin(STILL, ACCEPTED, *elsewhere, *elsewhere)
    arm.move_to(POSE)
    assert not arm.has_arrived()
    clock.now_s += 1.1
    with pytest.raises(DeviceError, match=r"30\.0° short"):
        arm.has_arrived()


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ("0,0,1,7,0,0,0,1,0,0,1,1,1", "emergency stop"),
        ("0,1,0,0,0,0,0,0,1,1,1,1,1", "safeguard"),
        ("0,1,0,0,0,0,0,0,0,1,0,1,1", "control box"),
        ("0,0,1,30002,3,0,0,0,0,1,1,1,1", r"error 30002 \(axis 3\)"),
        ("0,0,0,0,0,0,0,0,0,0,1,1,1", "power is off"),
        ("0,0,0,0,0,0,0,0,0,1,1,1,1", "not enabled"),
        ("0,1,0,0,0,0,1,0,0,1,1,1,1", "paused"),
        ("1,1,0,0,0,0,0,0,0,1,1,0,0", "already moving"),
        ("0,1,0", "garbled"),
        ("0,1,0,0,0,0,0,0,0,1,1,nan,1", "garbled"),
        ("0,1,0,0,0,0,0,0,0,1,1,x,1", "garbled"),
    ],
)
def test_no_move_is_sent_to_an_arm_that_is_not_ready(elfin, fields, words):
    with pytest.raises(DeviceError, match=words):
        elfin(state(fields)).move_to(POSE)


@pytest.mark.parametrize("pose", [(0,) * 5, (0, 0, 0, 0, 0, 361), (0, 0, 0, 0, 0, float("nan"))])
def test_impossible_joints_are_not_sent(elfin, pose):
    with pytest.raises(ValueError, match="validation error"):
        elfin().move_to(pose)


@pytest.mark.parametrize(("code", "words"), [(20018, "present state"), (40034, "code 40034")])
def test_a_refusal_is_told_in_words(elfin, code, words):
    with pytest.raises(DeviceError, match=words):
        elfin(STILL, (WAYPOINT, f"WayPoint,Fail,{code},;")).move_to(POSE)


@pytest.mark.parametrize("reply", ["", "WayPoint,O", "MoveJ,OK,;", "WayPoint,;", "x" * 2000])
def test_after_an_unanswered_move_only_stop_is_sent(elfin, reply):
    arm = elfin(STILL, (WAYPOINT, reply), ("GrpStop,0,;", "WayPoint,OK,;GrpStop,OK,;"))
    with pytest.raises(DeviceError, match="may be moving"):
        arm.move_to(POSE)
    arm.stop()
    with pytest.raises(DeviceError, match="unanswered"):
        arm.move_to(POSE)


@given(st.lists(st.floats(-360, 360), min_size=1, max_size=6))
def test_angles_are_written_plainly_to_a_thousandth(angles):
    message = encode(*angles)
    assert set(message) <= set(b"-.,;0123456789")
    assert [float(field) for field in decode(message)] == pytest.approx(angles, abs=0.00051)
