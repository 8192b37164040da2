import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ml import archive
from ml.auto import features
from ml.errors import UnreadableModel, Untrainable
from ml.model import load
from ml.recipe import ModelSpec, Schedule
from ml.signals import Signal
from ml.splits import Split
from ml.training import fit_split

SPLIT = Split(np.arange(30), np.arange(30, 40), np.arange(40, 60))
LABELS = ["ringing", "dull"] * 30


def fit(samples, labels=LABELS, split=SPLIT, model="auto", **options):
    return fit_split(samples, labels, split, ModelSpec.parse(model), Schedule(), seed=0, **options)


def verdicts(result, rows=SPLIT.test):
    return [result.model.classes[index] for index in result.outputs[rows].argmax(axis=1)]


def noise(rng, rows):
    return [{"force": Signal(rng.normal(size=(40, 2)), rate_hz=50)} for _ in range(rows)]


@pytest.fixture(scope="module")
def grasps(make_grasp):
    rng = np.random.default_rng(0)
    return [make_grasp(rng, contact_s=rng.uniform(0.2, 0.7), ring=8 * (y == "ringing")) for y in LABELS]


@pytest.fixture(scope="module")
def fitted(grasps):
    return fit(grasps)


def test_a_planted_ring_is_found_and_never_with_certainty(fitted):
    assert verdicts(fitted) == LABELS[40:]
    assert fitted.outputs.sum(axis=1) == pytest.approx(1)
    assert 0.9 < np.median(fitted.outputs[SPLIT.test].max(axis=1)) < 0.999


def test_the_window_is_the_contact(fitted):
    assert np.diff(fitted.windows_s) == pytest.approx(2.04, abs=0.1)


def test_a_grasp_without_its_pressure_is_told_by_its_ring(grasps, fitted):
    outputs = load(fitted.model.save()).predict([{"vibration": grasp["vibration"]} for grasp in grasps[40:]])
    assert [fitted.model.classes[index] for index in outputs.argmax(axis=1)] == LABELS[40:]


def test_a_grasp_without_its_ring_is_in_doubt(grasps, fitted):
    outputs = fitted.model.predict([{"pressure": grasp["pressure"]} for grasp in grasps[40:]])
    assert outputs.max(axis=1).mean() < 0.7


def test_one_stream_is_read_alone(grasps):
    model = fit(grasps, model="auto:vibration").model
    assert (
        model.predict([{"vibration": grasps[40]["vibration"]}]).tolist()
        == model.predict(grasps[40:41]).tolist()
    )


@pytest.mark.parametrize("unit", [1e-6, 1.0, 1e6])
def test_a_number_is_told_from_absolute_scale_in_ragged_recordings_of_any_unit(unit):
    rng = np.random.default_rng(1)
    firmness = rng.uniform(2, 6, 60)
    samples = []
    for peak in firmness:
        times_s = np.sort(rng.uniform(0, 2, rng.integers(60, 120)))
        force = peak * np.minimum(times_s, 1) + rng.normal(0, 0.02, len(times_s))
        samples.append({"force": Signal(unit * force[:, None], time_s=times_s)})
    result = fit(samples, (unit * firmness).tolist())
    assert result.model.classes is None
    assert result.outputs[SPLIT.test, 0] / unit == pytest.approx(firmness[SPLIT.test], abs=0.25)


def test_test_rows_and_their_labels_change_nothing_in_the_model(grasps, fitted):
    other = {"pressure": Signal(np.ones((9, 4)), rate_hz=3), "vibration": Signal(np.ones((5, 1)), rate_hz=1)}
    changed = fit(grasps[:40] + [other] * 20, LABELS[:40] + ["dull"] * 20)
    for name, array in fitted.model.ensemble.arrays().items():
        assert np.array_equal(changed.model.ensemble.arrays()[name], array), name


def test_repeats_of_a_fruit_do_not_make_the_model_sure_of_noise():
    rng = np.random.default_rng(2)
    samples = [sample for sample in noise(rng, 60) for _ in range(3)]
    labels = np.repeat(LABELS, 3).tolist()
    split = Split(np.arange(90), np.arange(90, 120), np.arange(120, 180))
    by_fruit = fit(samples, labels, split, fruit=[str(row // 3) for row in range(180)])
    by_row = fit(samples, labels, split)
    assert by_fruit.outputs[split.test].max(axis=1).mean() < 0.68
    assert by_row.outputs[split.test].max(axis=1).mean() > 0.7


def test_probabilities_match_the_true_odds():
    rng = np.random.default_rng(3)
    levels = rng.normal(0, 1.5, 500)
    odds = 1 / (1 + np.exp(-levels))
    samples = [{"force": Signal(level + rng.normal(0, 0.1, (16, 1)), rate_hz=10)} for level in levels]
    labels = np.where(rng.random(500) < odds, "b", "a").tolist()
    result = fit(samples, labels, Split(np.arange(300), np.arange(300, 400), np.arange(400, 500)))
    assert np.abs(result.outputs[400:, 1] - odds[400:]).mean() < 0.08


def test_a_dead_sensor_gives_each_class_its_share():
    samples = [{"force": Signal(np.zeros((30, 2)), rate_hz=10)}] * 60
    result = fit(samples, ["a", "a", "a", "b"] * 15)
    assert result.outputs[:, 0] == pytest.approx(0.75, abs=0.05)


def test_splits_share_features_and_a_fresh_fit_gives_the_same_numbers(grasps, fitted):
    features._shared.cache_clear()
    assert np.array_equal(fit(grasps).outputs, fitted.outputs)
    fit(grasps, split=Split(np.arange(20, 50), np.arange(50, 60), np.arange(20)))
    assert features._shared.cache_info().misses == 1


def test_a_reloaded_model_predicts_the_same_row_by_row(grasps, fitted):
    model = load(fitted.model.save())
    assert model.classes == ["dull", "ringing"]
    assert np.array_equal(model.predict(grasps), fitted.outputs)
    assert model.predict(grasps[41:42]) == pytest.approx(fitted.outputs[41:42], abs=1e-5)


def test_opening_a_model_loads_neither_tensorflow_nor_scikit_learn(fitted):
    code = (
        "import sys, ml.model; ml.model.load(sys.stdin.buffer.read());"
        "print({'tensorflow', 'sklearn'} & set(sys.modules))"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", code], input=fitted.model.save()).strip() == b"set()"
    )


def test_a_model_of_other_features_is_refused(fitted):
    kind, fields, arrays = archive.unpack(fitted.model.save())
    with pytest.raises(UnreadableModel, match="features of version 0"):
        load(archive.pack(kind, fields | {"features": 0}, arrays))


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.lists(st.floats(0, 1e6), min_size=1, max_size=40), st.integers(-(2**31), 2**31))
def test_any_sound_recording_gets_probabilities(fitted, times_s, peak):
    times_s = np.sort(times_s)
    values = np.linspace(0, peak, len(times_s))[:, None]
    sample = {
        "pressure": Signal(values.repeat(4, 1), time_s=times_s),
        "vibration": Signal(values, rate_hz=200),
    }
    assert fitted.model.predict([sample]).sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("pressure", "cause"),
    [
        ({"pressure": Signal(np.ones((60, 5)), rate_hz=20)}, "5 channels, not 4"),
        ({"pressure": Signal(np.full((60, 4), np.nan), rate_hz=20)}, "NaN"),
    ],
)
def test_a_bad_stream_is_refused_at_prediction(grasps, fitted, pressure, cause):
    with pytest.raises(Untrainable, match=cause):
        fitted.model.predict([{"vibration": grasps[0]["vibration"], **pressure}])


@pytest.mark.parametrize(
    ("labels", "fruit", "cause"),
    [
        (["a"] * 60, None, "single class 'a'"),
        ([*LABELS[:59], "rotten"], None, "Only test rows are of class 'rotten'"),
        ([1.0, np.nan] * 30, None, "row 2 is not a number"),
        (LABELS, ["1", "2", "3"] * 20, "at least 4.* 3"),
        (LABELS, ["1"], "60 rows but 1 fruit codes"),
    ],
)
def test_labels_that_cannot_teach_are_refused(grasps, labels, fruit, cause):
    with pytest.raises(Untrainable, match=cause):
        fit(grasps, labels, fruit=fruit)
