import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from devices.simulators.instant import record_grasp
from devices.station.checks import find_faults
from devices.station.messages import GraspSettings, Recording, Specimen, Stream


def simulated(seed, *faults):
    draw = random.Random(seed).choice
    specimen = Specimen(
        seed=seed,
        frozen_h=draw([0, 12]),
        squeezes=draw([0, 3, 9]),
        diameter_mm=draw([None, 30, 55, 83]),
        reference=seed % 20 == 0,
    )
    grasp = GraspSettings(speed_mm_s=draw([20, 50, 150]), force_n=draw([20, 80, 235]), hold_s=draw([0.2, 1]))
    return record_grasp(specimen, grasp, *faults)


def test_an_undisturbed_grasp_is_never_flagged():
    assert {seed: flags for seed in range(150) if (flags := simulated(seed).flags)} == {}


@pytest.mark.parametrize(
    ("fault", "flag"),
    [
        ("dead_cell", "dead_cells"),
        ("stuck_cell", "stuck_cells"),
        ("flat_film", "flat_film"),
        ("saturation", "saturation"),
        ("wrong_rate", "wrong_rate"),
        ("no_fruit", "no_contact"),
        ("off_centre", "off_centre"),
    ],
)
def test_each_sensor_fault_gets_its_own_flag(fault, flag):
    assert [list(simulated(seed, fault).flags) for seed in range(6)] == [[flag]] * 6


class Bench:
    """Unlike the simulator: unloaded cells read a steady 0, and the rim is never pressed."""

    def __init__(self):
        self.scan_s, self.film_s = np.arange(0.01, 2.4, 0.05), np.arange(0, 2.4, 0.005)
        self.position_s = np.arange(0, 2.4, 0.02)
        patch = np.pad([[0, 90, 80, 0], [110, 400, 380, 70], [100, 420, 390, 90], [0, 60, 80, 0]], 1)
        share = np.interp(self.scan_s, [0.6, 0.8, 2, 2.1], [0, 1, 0.8, 0])
        self.cells = np.rint(share[:, None, None] * patch)
        self.film = np.interp(self.film_s, [0.6, 0.7, 0.9, 2, 2.05, 2.2], [512, 580, 512, 512, 430, 512])

    def faults(self, **details):
        position_s = self.position_s
        position = np.interp(position_s, [0.25, 0.8, 2, 2.2], [3, 70, 70, 3])
        signals = {
            "pressure": (self.scan_s, self.cells),
            "vibration": (self.film_s, self.film),
            "position": (position_s, position),
        }
        recording = Recording(
            streams={
                name: Stream(time_s=list(times), values=counts.reshape(len(times), -1).astype(int).tolist())
                for name, (times, counts) in signals.items()
            },
            phases={"closing": 0.25, "holding": 0.8, "opening": 2},
            simulated=False,
            firmware="bench",
            calibration={"open_count": 3, "closed_count": 230, "stroke_mm": 85},
            **details,
        )
        return find_faults(recording)


def test_steady_zeros_an_unpressed_rim_and_either_wiring_are_sound():
    bench = Bench()
    assert bench.faults() == {}
    bench.cells = 1023 - bench.cells
    assert bench.faults() == {}


def test_saturation_is_judged_by_the_boards_own_scale():
    bench = Bench()
    bench.cells *= 4
    bench.film *= 4
    assert bench.faults(full_scale=4095) == {}


@pytest.mark.parametrize(
    ("signal", "where", "count", "flag", "words"),
    [
        ("cells", np.s_[:, 2, 3], 0, "dead_cells", "at row 3, column 4."),
        ("cells", np.s_[:, 3], 0, "dead_cells", "row 4, column 3; row 4, column 4"),
        ("cells", np.s_[30:, 2, 2], 0, "dead_cells", "at row 3, column 3."),
        ("cells", np.s_[:, 0, 5], 1023, "stuck_cells", "at row 1, column 6."),
        ("cells", np.s_[30:, 2, 2], 350, "stuck_cells", "at row 3, column 3."),
        ("cells", np.s_[:], 0, "no_contact", "pad felt nothing"),
        ("cells", np.s_[30:], 0, "no_contact", "during the hold"),
        ("cells", np.s_[20, 2, 2], 1023, "saturation", "row 3, column 3"),
        ("film", np.s_[140], 0, "saturation", "vibration"),
        ("film", np.s_[:], 0, "flat_film", "closed"),
        ("film", np.s_[300:], 512, "flat_film", "opened"),
    ],
)
def test_a_fault_is_named_where_it_is(signal, where, count, flag, words):
    bench = Bench()
    getattr(bench, signal)[where] = count
    faults = bench.faults()
    assert list(faults) == [flag] and words in faults[flag]


def test_a_loose_film_that_picks_up_only_hum_is_flat():
    bench = Bench()
    bench.film = 512 + 60 * np.sin(2 * np.pi * 50 * bench.film_s + 0.3)
    assert list(bench.faults()) == ["flat_film"]


def test_a_patch_at_the_edge_is_off_centre():
    bench = Bench()
    bench.cells = np.pad(bench.cells[:, :, 2:], ((0, 0), (0, 0), (0, 2)))
    assert list(bench.faults()) == ["off_centre"]


def test_a_fruit_that_rolls_aside_late_in_the_hold_is_off_centre():
    bench = Bench()
    late = bench.scan_s > 1.8
    bench.cells[late] = np.roll(bench.cells[late], 2, axis=1) * (np.arange(6) > 0)[:, None]
    assert list(bench.faults()) == ["off_centre"]


def test_a_slow_film_that_misses_one_move_is_not_flat():
    bench = Bench()
    bench.film_s, bench.film = bench.film_s[::10], bench.film[::10]
    bench.film[30:] = 512
    assert bench.faults(rates_hz={"pressure": 20, "vibration": 20}) == {}


def test_a_lost_reply_of_the_gripper_is_flagged():
    bench = Bench()
    bench.position_s = np.delete(bench.position_s, np.s_[50:75])
    assert "not heard for 0.5 s" in bench.faults()["dropped_frames"]


def test_one_lost_frame_is_flagged():
    assert "sensor board: 1." in Bench().faults(lost_frames=1)["dropped_frames"]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(0, 45), st.integers(3, 47))
def test_any_run_of_missing_scans_is_flagged(first, length):
    bench = Bench()
    bench.scan_s, bench.cells = (
        np.delete(each, np.s_[first : first + length], axis=0) for each in (bench.scan_s, bench.cells)
    )
    assert "dropped_frames" in bench.faults()


def touched(seed, *faults, hold_s=0.2):
    specimen = Specimen(seed=seed, position=seed % 4 + 1, reference=seed == 0)
    return record_grasp(specimen, GraspSettings(hold_s=hold_s), *faults, streams=["haptic"])


def test_a_sound_touch_is_never_flagged_whatever_ails_the_other_sensors():
    trials = [touched(seed, "dead_cell", "flat_film", hold_s=[0.2, 15][seed % 2]) for seed in range(30)]
    assert {(tuple(each.streams), tuple(each.flags)) for each in trials} == {(("haptic", "position"), ())}


@pytest.mark.parametrize(
    ("fault", "flag"),
    [
        ("mute_jaw", "mute_jaw"),
        ("saturation", "saturation"),
        ("wrong_rate", "wrong_rate"),
        ("no_fruit", "no_contact"),
    ],
)
def test_each_fault_of_the_haptic_films_gets_its_own_flag(fault, flag):
    assert [list(touched(seed, fault).flags) for seed in range(4)] == [[flag]] * 4


@pytest.mark.parametrize(("from_s", "words"), [(0, "felt nothing"), (1.2, "lost the fruit")])
def test_haptic_films_that_feel_nothing_or_lose_the_fruit_are_flagged(from_s, words):
    trial = touched(1, hold_s=2)
    stream = trial.streams["haptic"]
    values = np.where(np.array(stream.time_s)[:, None] < from_s, stream.values, 30).tolist()
    trial.streams["haptic"] = Stream(time_s=stream.time_s, values=values)
    assert words in find_faults(trial)["no_contact"]
