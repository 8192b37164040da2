from contextlib import closing

import pytest

from devices.arm.elfin import PORT_TIMEOUT_S, ArmSettings, Elfin
from devices.port import DeviceError, Port
from devices.simulators.arm import HOME, SimulatedArm
from devices.simulators.loopback import serve

BIN = (40, -10.5, 70, 0, 90, 0)


@pytest.fixture(params=["older", "newer"])
def rig(request, clock):
    simulator = SimulatedArm(request.param, move_s=2, clock=clock)
    with serve(simulator.converse) as url, closing(Port(url, device="arm", timeout_s=PORT_TIMEOUT_S)) as port:
        yield Elfin(port, ArmSettings(dialect=request.param), clock=clock), simulator


def test_the_driver_enables_moves_and_stops_it_and_meets_its_error(rig, clock):
    arm, simulator = rig
    simulator.is_enabled = False
    with pytest.raises(DeviceError, match="pendant"):
        arm.move_to(BIN)
    arm.enable()
    assert (arm.read_joints(), simulator.motions) == (HOME, [])

    arm.move_to(BIN)
    arrivals = []
    for _ in range(3):
        arrivals.append(arm.has_arrived())
        clock.now_s += 1.02
    assert (arrivals, arm.read_joints()) == ([False, False, True], BIN)

    arm.move_to(HOME)
    clock.now_s += 1.02
    arm.stop()
    clock.now_s += 5
    assert arm.read_joints() == (20, -5.25, 80, 0, 90, 0)

    arm.move_to(HOME)
    simulator.set_error(30002)
    with pytest.raises(DeviceError, match="error"):
        arm.has_arrived()
    assert [motion.kind for motion in simulator.motions] == ["move", "move", "stop", "move"]


def test_it_answers_the_documented_exchange_and_not_the_other_dialect(clock):
    arm = SimulatedArm(clock=clock)
    request = b"WayPoint,0,0,0,0,0,0,0,0,0,90,0,90,0,TCP,Base,10,20,0,0,1,0,0,0,m1,;"
    assert arm.answer(request) == b"WayPoint,OK,;"
    clock.now_s += 0.1
    assert arm.answer(b"ReadRobotState,0,;") == b"ReadRobotState,OK,1,1,0,0,0,0,0,0,0,1,1,0,0,;"
    assert arm.answer(b"ReadMoveState,0,;") == b""
    arm.is_silent = True
    assert (arm.answer(request), len(arm.motions)) == (b"", 2)
