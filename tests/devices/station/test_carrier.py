import threading

import pytest

from devices.simulators.arm import HOME, SimulatedArm
from devices.simulators.loopback import serve
from devices.station.carrier import Carrier
from devices.station.inbox import Inbox
from devices.station.rig import ArmConfig


@pytest.fixture
def with_arm():
    return True


def arm_motions(simulation):
    return [motion.kind for motion in simulation.arm.motions]


def test_the_arm_goes_out_before_closing_and_back_after_opening_once(server, station, simulation):
    assert (server.status.arm_s, simulation.arm.motions) == (60, [])
    grasp = server.order()
    server.order(grasp=grasp)
    assert server.until_trial(grasp).flags == {}
    server.until(lambda: len(simulation.arm.motions) == 2 and simulation.arm.joints == HOME)
    server.until_ready()
    (out, back), (close, opened) = simulation.arm.motions, simulation.gripper.motions
    assert (out.joints, back.joints) == (simulation.rig.arm.grasp, HOME)
    assert out.monotonic_s + 0.2 < close.monotonic_s < opened.monotonic_s < back.monotonic_s


def test_stop_release_and_a_fault_halt_the_arm_and_nothing_follows(server, station, simulation, motions):
    simulation.arm._move_s = 30
    for interrupt, phase, words in [
        (server.press_stop, "cancelled", "Stop was pressed"),
        (lambda: server.offer(command="release"), "cancelled", "Release was pressed"),
        (lambda: simulation.arm.set_error(30001), "failed", "error 30001"),
    ]:
        before = len(simulation.arm.motions)
        server.until_ready()
        grasp = server.order()
        server.until(lambda before=before: len(simulation.arm.motions) > before)
        server.until(lambda: "arm is moving" in (server.status.problem or ""))
        interrupt()
        ending = server.until_phase(grasp, phase)
        assert words in ending.detail and not ending.moved
    server.until(lambda: "error 30001" in (server.status.problem or ""))
    assert arm_motions(simulation) == ["move", "stop", "move", "stop", "move"]
    assert "close" not in motions()


def test_an_arm_away_from_its_path_is_not_moved(server, start_station, simulation, motions):
    simulation.arm.answer(b"WayPoint,0,0,0,0,0,0,0,0,45,90,0,90,0,TCP,Base,10,20,0,0,1,0,0,0,m1,")
    with start_station():
        server.until(lambda: server.status and "away from its taught path" in (server.status.problem or ""))
        assert "away from its taught path" in server.until_phase(server.order(), "failed").detail
    assert (arm_motions(simulation), motions()) == (["move"], [])


@pytest.mark.parametrize(
    ("move_s", "problem", "kinds"),
    [(0.05, None, ["move"]), (30, "The arm did not end its move within 0.5 s.", ["move", "stop"])],
)
def test_a_bin_is_reached_in_time_or_the_arm_is_halted(move_s, problem, kinds):
    arm, ended, bin_pose = SimulatedArm("older", move_s=move_s), threading.Event(), (-40, 0, 90, 0, 90, 0)
    with serve(arm.converse) as port:
        poses = {"pick": HOME, "grasp": HOME, "bins": {"sound": bin_pose}}
        carrier = Carrier(ArmConfig(port=port, dialect="older", move_timeout_s=0.5, **poses), Inbox())
        threading.Thread(target=carrier.run, args=[ended], daemon=True).start()
        move = carrier.move_to("sound", is_wanted=lambda: True)
        assert move.over.wait(20)
        ended.set()
    assert (move.problem, [each.kind for each in arm.motions]) == (problem, kinds)
    assert arm.motions[0].joints == bin_pose
