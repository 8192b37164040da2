import numpy as np
import pytest

from ml.baselines import baseline_outputs
from ml.splits import Split

SPLIT = Split(np.arange(120), np.arange(120, 160), np.arange(160, 200))


def test_no_columns_give_the_training_majority_or_mean():
    assert baseline_outputs({}, ["b"] * 70 + ["a"] * 130, SPLIT).tolist() == [1] * 40
    assert baseline_outputs({}, [float(row) for row in range(200)], SPLIT).tolist() == [59.5] * 40


def test_a_group_gives_its_own_majority_or_mean():
    columns = {"group": ["frozen", "control"] * 100}
    labels = ["damaged" if row % 2 == 0 and row % 10 else "sound" for row in range(200)]
    assert baseline_outputs(columns, labels, SPLIT).tolist() == [0, 1] * 20
    assert baseline_outputs(columns, [9.0, 12.0] * 100, SPLIT) == pytest.approx([9, 12] * 20, abs=0.01)


def test_a_group_that_training_never_saw_gets_the_overall_mean():
    columns = {"group": ["a", "a", "a", "b"] * 40 + ["new"] * 40}
    outputs = baseline_outputs(columns, [8.0, 8.0, 8.0, 12.0] * 50, SPLIT)
    assert outputs == pytest.approx([9] * 40, abs=0.01)


@pytest.mark.parametrize("rule", [lambda mass, d: mass / d**3 < 4.5e-4, lambda mass, d: abs(mass - 180) < 22])
def test_straight_and_bent_rules_of_size_are_both_learnt_despite_gaps(rule):
    rng = np.random.default_rng(0)
    mass, diameter = rng.uniform(137, 228, 200), rng.uniform(66, 81, 200)
    truth = rule(mass, diameter)
    mass[::25] = np.nan
    columns = {"mass": mass.tolist(), "diameter": diameter.tolist(), "never measured": [np.nan] * 200}
    assert np.mean(baseline_outputs(columns, list(map(str, truth)), SPLIT) == truth[160:]) >= 0.85


def test_the_test_labels_play_no_part():
    rng = np.random.default_rng(0)
    columns, labels = {"mass": rng.random(200).tolist()}, rng.random(200).tolist()
    altered = labels[:160] + [99.0] * 40
    assert np.array_equal(baseline_outputs(columns, labels, SPLIT), baseline_outputs(columns, altered, SPLIT))
