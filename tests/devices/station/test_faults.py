import gc

import pytest

from devices.station.capture import Capture
from devices.station.inbox import Job


@pytest.mark.parametrize(
    ("fault", "words", "moves"),
    [
        ("board_unplugged", "disconnected", ["close", "open"]),
        ("board_reset", "restarted", ["close", "open"]),
        ("gripper_unplugged", "disconnected", ["close"]),
        ("gripper_silent", "does not answer", ["close"]),
    ],
)
def test_a_lost_device_fails_the_grasp_and_is_found_again(
    server, station, simulation, motions, fault, words, moves
):
    inject_when_closing(simulation, fault)
    grasp = server.order(hold_s=0.4)
    assert words in server.until_phase(grasp, "failed").detail
    if fault != "board_reset":
        server.until(lambda: server.status.problem)
    simulation.mend()
    server.until(lambda: "Release" in (server.status.problem or "Release"))
    assert motions() == moves and not server.trials


def inject_when_closing(simulation, fault):
    """From the simulator's own thread, so that a slow test can't miss the grasp."""
    move = simulation.hand.move

    def move_and_fail(*arguments, **options):
        simulation.hand.move = move
        simulation.inject(fault)
        return move(*arguments, **options)

    simulation.hand.move = move_and_fail


def test_faults_are_flagged_one_after_another_and_no_grasp_stays_in_memory(server, start_station, simulation):
    expected = {
        "board_garbage": ["dropped_frames"],
        "board_partial_frame": ["dropped_frames"],
        "dead_cell": ["dead_cells"],
    }
    with start_station():
        server.until_ready()
        for fault, flags in expected.items():
            inject_when_closing(simulation, fault)
            assert set(server.until_trial(server.order()).flags) >= set(flags)
            simulation.mend()
        gc.collect()
        assert sum(type(each) in (Capture, Job) for each in gc.get_objects()) <= 2


def test_a_timer_wrap_and_noise_on_the_grippers_line_spoil_nothing(
    server, start_station, simulation, motions
):
    simulation.board.wrap_timer(after_s=0.9)
    simulation.inject("gripper_garbage")
    with start_station():
        server.until_ready()
        assert server.until_trial(server.order(hold_s=0.8)).flags == {}
    assert motions() == ["close", "open"]
