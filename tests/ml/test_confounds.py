from dataclasses import replace

import numpy as np
import pytest

from ml.confounds import BEFORE_CONTACT, check
from ml.errors import Untrainable
from ml.signals import Signal


def study(seed, *, numeric=False, n_fruit=60, repeats=1):
    """Randomised, with each fruit's repeats grasped one after another."""
    rng = np.random.default_rng(seed)
    fruit = np.repeat(np.arange(n_fruit), repeats)
    hidden = rng.normal(size=n_fruit)[fruit]
    columns = {
        "order": [float(row) for row in range(len(fruit))],
        "day": [f"day {number // 15}" for number in fruit],
        "temperature": rng.normal(22, 1, n_fruit).round(1)[fruit].tolist(),
    }
    labels = hidden.tolist() if numeric else ["damaged" if value > 0.3 else "sound" for value in hidden]
    return columns, labels, [f"F{number}" for number in fruit]


def tripped(*arguments):
    return [confound.name for confound in check(*arguments, seed=0) if confound.tripped]


@pytest.mark.parametrize("numeric", [False, True])
def test_clean_studies_rarely_trip_though_repeats_are_neighbours(numeric):
    smallest = []
    for seed in range(40):
        columns, labels, fruit = study(seed, numeric=numeric, n_fruit=30, repeats=3)
        smallest.append(min(confound.p_value for confound in check(columns, [], labels, fruit, seed)))
    assert np.sum(np.less_equal(smallest, 0.01)) <= 2
    assert np.median(smallest) > 0.3


@pytest.mark.parametrize("numeric", [False, True])
def test_grasping_in_the_labels_order_trips_order_and_day(numeric):
    columns, labels, fruit = study(0, numeric=numeric)
    assert tripped(columns, [], sorted(labels), fruit) == ["order", "day"]


def test_fruit_that_are_still_cold_trip_temperature_where_it_is_known():
    columns, labels, fruit = study(0, n_fruit=120)
    cold = np.array(columns["temperature"]) - 3 * np.equal(labels, "damaged")
    cold[::3] = np.nan
    assert tripped({**columns, "temperature": cold.tolist()}, [], labels, fruit) == ["temperature"]


def test_a_label_that_changes_within_each_fruit_with_the_day_trips():
    fruit = [f"F{row // 2}" for row in range(40)]
    assert tripped({"day": ["Mon", "Fri"] * 20}, [], ["fresh", "aged"] * 20, fruit) == ["day"]


@pytest.mark.parametrize(("numeric", "chance"), [(False, 0.5), (True, 0)])
def test_one_station_is_clear_and_a_column_never_recorded_is_left_out(numeric, chance):
    _, labels, fruit = study(0, numeric=numeric)
    [result] = check({"station": ["A"] * 60, "temperature": [np.nan] * 60}, [], labels, fruit, 0)
    assert (result.name, result.p_value) == ("station", 1)
    assert result.chance == pytest.approx(chance, abs=0.05)


@pytest.mark.parametrize("stream", ["pressure", "vibration"])
def test_a_drift_before_contact_trips_but_stiffness_size_and_ringing_do_not(make_grasp, stream):
    rng = np.random.default_rng(0)
    _, labels, fruit = study(0)
    damaged = np.equal(labels, "damaged")
    clean = [make_grasp(rng, contact_s=0.4 + 0.3 * bad, ring=20 * bad) for bad in damaged]
    for sample, bad in zip(clean, damaged, strict=True):
        sample["pressure"].values[:] += bad * (sample["pressure"].values - 50).clip(0)
    [result] = check({}, clean, labels, fruit, 0)
    assert (result.name, result.tripped) == (BEFORE_CONTACT, False)
    drifted = [
        {**sample, stream: replace(sample[stream], values=sample[stream].values + 1.5 * bad)}
        for sample, bad in zip(clean, damaged, strict=True)
    ]
    assert tripped({}, drifted, labels, fruit) == [BEFORE_CONTACT]


def test_biotac_was_recorded_class_by_class(shared_data):
    with np.load(shared_data / "tactile-biotac-slide20" / "bundle.npz") as bundle:
        order = bundle["captured_unix_s"].argsort().argsort().astype(float).tolist()
        samples = [{"pressure": Signal(values[:50], rate_hz=100)} for values in bundle["pressure"]]
        labels, fruit = bundle["label"].tolist(), bundle["fruit"].tolist()
    result = check({"order": order}, samples, labels, fruit, 0)[0]
    assert result.tripped
    assert result.score > 0.95
    assert result.chance == pytest.approx(1 / 20, abs=0.02)  # a little above, as the better of two tries


def test_what_cannot_be_checked_is_refused():
    with pytest.raises(Untrainable, match="2 labels but 1 values of 'day'"):
        check({"day": ["Mon"]}, [], ["a", "b"], ["F1", "F2"], 0)
    with pytest.raises(Untrainable, match="a label that varies"):
        check({}, [], ["a", "a"], ["F1", "F2"], 0)
