from dataclasses import replace

import numpy as np
import pytest

from devices.board.frames import Kind
from devices.simulators import board
from devices.simulators.instant import record_grasp
from devices.simulators.rig import simulated_station
from devices.station import journal, outbox
from devices.station.errors import StationError
from devices.station.messages import GraspSettings, Specimen
from devices.station.rig import BoardConfig, GripperConfig


def test_a_grasp_is_recorded_as_the_instant_model_would(server, tmp_path):
    with simulated_station(server.url, "secret", tmp_path) as simulation:
        server.until_ready()
        assert simulation.gripper.motions == []
        grasp = server.order(hold_s=0.6, speed_mm_s=50)
        trial = server.until_trial(grasp)
    assert [motion.kind for motion in simulation.gripper.motions] == ["close", "open"]
    assert [each.phase for each in server.progress[grasp]] == ["closing", "holding", "opening"]
    assert trial.phases["closing"] == 0.25
    assert trial.phases["opening"] - trial.phases["holding"] > 0.59

    instant = record_grasp(Specimen(seed=1, diameter_mm=78), GraspSettings(hold_s=0.6))
    details = {"simulated", "firmware", "calibration", "flags"}
    assert trial.model_dump(include=details) == instant.model_dump(include=details)
    assert trial.streams.keys() == instant.streams.keys()
    pressure, film, position = (trial.streams[name] for name in ("pressure", "vibration", "position"))
    assert np.diff(pressure.time_s) == pytest.approx(0.05, abs=1e-5)
    assert np.diff(film.time_s) == pytest.approx(0.005, abs=1e-5)
    assert np.max(pressure.values[:4]) < 40
    assert np.max(pressure.values) == pytest.approx(np.max(instant.streams["pressure"].values), rel=0.05)
    assert np.max(position.values) == np.max(instant.streams["position"].values)
    shown = [
        count for frame in server.live if frame.traces for count in frame.traces["vibration"].channels[0]
    ]
    assert server.live and {frame.grasp for frame in server.live} == {grasp}
    assert " ".join(map(str, shown[20:60])) in " ".join(str(row[0]) for row in film.values)


def test_an_order_moves_the_gripper_once_even_across_a_restart(server, start_station, motions):
    with start_station():
        server.until_ready()
        grasp = server.order()
        server.order(grasp=grasp)
        server.until_trial(grasp)
    with start_station():
        server.until_ready()
        server.order(grasp=grasp)
        server.until_trial(server.order())
    assert motions() == ["close", "open"] * 2
    assert len(server.progress[grasp]) == 3


def test_late_stopped_and_unjournaled_orders_move_nothing(server, station, motions, monkeypatch):
    late = server.until_phase(server.order(start_within_s=0), "failed")
    stopped = server.until_phase(server.order(stop_after=True), "cancelled")
    for module in (journal, outbox):
        monkeypatch.setattr(module, "write_durably", fill_disk)
    unjournaled = server.until_phase(server.order(), "failed")
    assert "too late" in late.detail and "Stop" in stopped.detail and "No space" in unjournaled.detail
    assert [each.moved for each in (late, stopped, unjournaled)] == [False] * 3
    assert motions() == []


def fill_disk(*_):
    raise OSError(28, "No space left on device")


@pytest.mark.parametrize(("phase", "speed_mm_s"), [("closing", 20), ("holding", 150)])
def test_stop_halts_the_fingers_until_release(server, station, motions, phase, speed_mm_s):
    grasp = server.order(hold_s=30, speed_mm_s=speed_mm_s, diameter_mm=30)
    server.until_phase(grasp, phase)
    server.until(lambda: server.live and server.live[-1].opening_mm < 80)
    server.press_stop()
    assert server.until_phase(grasp, "cancelled").moved
    server.until(lambda: server.status.gripper == "closed" and "Release" in (server.status.problem or ""))
    assert not server.until_phase(server.order(), "failed").moved
    assert motions() == ["close", "stop"]
    server.offer(command="release")
    server.until_ready()
    assert motions() == ["close", "stop", "open"]
    assert not server.trials


def test_an_order_that_follows_a_stop_is_not_caught_by_it(server, station, motions):
    with server.changed:
        server.press_stop()
        grasp = server.order()
    server.until_trial(grasp)
    assert motions() == ["close", "open"]


def test_a_restart_on_a_closed_gripper_says_so_and_moves_nothing(server, start_station, motions):
    with start_station():
        server.until_ready()
        server.until_phase(grasp := server.order(hold_s=30), "holding")
        server.press_stop()
        server.until_phase(grasp, "cancelled")
    with start_station():
        server.until(lambda: server.status and server.status.gripper == "closed")
    assert motions() == ["close", "stop"]


def test_release_cuts_a_grasp_short(server, station, motions):
    server.until_phase(grasp := server.order(hold_s=30), "holding")
    server.offer(command="release")
    assert server.until_phase(grasp, "cancelled").detail == "Release was pressed."
    assert motions() == ["close", "open"]


def test_with_the_server_gone_it_opens_and_uploads_after_a_restart(server, start_station, motions, tmp_path):
    with start_station():
        server.until_ready()
        server.refuse = lambda path: 503 if motions() else None
        grasp = server.order()
        server.until(lambda: list(tmp_path.glob("outbox/*.trial.json")))
    assert motions() == ["close", "open"] and not server.trials
    server.refuse = lambda path: None
    with start_station():
        assert server.until_trial(grasp).flags == {}
    assert "failed" not in [each.phase for each in server.progress[grasp]]
    assert list(tmp_path.glob("outbox/*")) == []


def test_a_trial_is_retried_on_a_bad_token_and_kept_aside_once_rejected(server, station, tmp_path, caplog):
    refusals = [401, 422]
    server.refuse = lambda path: refusals.pop(0) if path.endswith("trial") else None
    grasp = server.order()
    server.until((tmp_path / "rejected" / f"{grasp}.trial.json").exists)
    assert refusals == [] and "answered 422" in caplog.text


def test_a_fault_is_reported_and_cleared_only_on_command(server, station, simulation, motions):
    server.until_phase(grasp := server.order(hold_s=30), "holding")
    simulation.inject("gripper_fault")
    assert "too much current" in server.until_phase(grasp, "failed").detail
    server.until(lambda: server.status.gripper == "fault")
    assert motions() == ["close"]
    server.offer(command="activate")
    server.until_ready()
    assert motions() == ["close", "reset", "activate"]


def test_an_absent_gripper_is_named_and_fails_orders(server, start_station, simulation, tmp_path):
    with start_station(replace(simulation.rig, gripper=GripperConfig(port=str(tmp_path / "absent")))):
        failure = server.until_phase(server.order(), "failed")
        assert "absent can't be opened" in failure.detail and not failure.moved
        assert server.status.gripper == "unreachable"


def test_one_station_at_a_time_may_use_a_state_folder(start_station):
    with start_station(), pytest.raises(StationError, match="already running"), start_station():
        pass


def test_an_order_for_a_stream_that_the_rig_lacks_moves_nothing(server, start_station, simulation, motions):
    with start_station(replace(simulation.rig, board=BoardConfig(port=simulation.rig.board.port))):
        server.until_ready()
        failure = server.until_phase(server.order(streams=["haptic"]), "failed")
    assert server.status.streams == ["pressure", "vibration", "position"]
    assert ("gives no haptic" in failure.detail, failure.moved, motions()) == (True, False, [])


def test_firmware_that_does_not_read_the_haptic_films_is_named(server, start_station, monkeypatch):
    encode = board.frames.encode
    monkeypatch.setattr(
        board.frames, "encode", lambda frame: b"" if frame.kind is Kind.HAPTIC else encode(frame)
    )
    with start_station():
        server.until(lambda: server.status and "sends no haptic readings" in (server.status.problem or ""))
        assert not server.until_phase(server.order(streams=["haptic"]), "failed").moved
