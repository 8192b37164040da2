import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from ml.preprocessing import Preprocessor
from ml.signals import Signal

PAPER = ["pressure", "vibration"]


def prepare(samples, streams):
    return Preprocessor.fit(samples, streams, np.arange(len(samples))).apply(samples)


def test_an_early_and_a_late_contact_give_the_same_steps(make_grasp):
    early, late = (make_grasp(np.random.default_rng(0), contact_s=at, ring=50) for at in (0.15, 0.75))
    prepared = prepare([early, late], PAPER)
    assert_allclose(prepared.windows_s, [[0.13, 2.17], [0.73, 2.77]], atol=0.01)
    pressure, vibration = prepared.inputs
    assert_allclose(pressure[0], pressure[1], atol=0.1)
    for row in vibration[:, :, 0]:
        assert np.flatnonzero(row > 1).tolist() == list(range(25, 35))


def test_where_most_rows_start_loaded_none_is_cropped(make_grasp):
    rng = np.random.default_rng(0)
    samples = [make_grasp(rng, contact_s=at) for at in (-0.5, -0.5, 0.5)]
    assert_allclose(prepare(samples, PAPER).windows_s, [[0, 2.995]] * 3)


def test_a_row_that_starts_loaded_among_grasps_is_kept_whole(make_grasp):
    rng = np.random.default_rng(0)
    samples = [make_grasp(rng, contact_s=at) for at in (-0.5, 0.5, 0.5, 0.5)]
    assert_allclose(prepare(samples, PAPER).windows_s[:2], [[0, 2.995], [0.48, 2.52]], atol=0.01)


def test_held_out_rows_do_not_shape_the_preprocessing(make_grasp):
    rng = np.random.default_rng(0)
    train = [make_grasp(rng) for _ in range(4)]
    held_out = [make_grasp(rng, contact_s=-0.5, ring=400) for _ in range(4)]
    rows = np.arange(4)
    assert Preprocessor.fit(train + held_out, PAPER, rows) == Preprocessor.fit(train, PAPER, rows)


@pytest.mark.parametrize("stream", [*PAPER, "force"])
def test_a_sensors_unit_and_offset_do_not_matter(stream):
    values = np.random.default_rng(0).normal(size=(3, 120, 2))
    counts, volts = (
        prepare([{stream: Signal(row * gain + offset, rate_hz=100)} for row in values], [stream]).inputs[0]
        for gain, offset in ((300, 20_000), (1e-6, 0))
    )
    assert counts.std() == pytest.approx(1, abs=0.01)
    assert_allclose(counts, volts, atol=1e-4)


@given(
    stream=st.sampled_from([*PAPER, "force"]),
    lengths=st.lists(st.integers(1, 120), min_size=1, max_size=4),
    width=st.integers(1, 5),
    rate_hz=st.floats(0.1, 5000),
    top=st.sampled_from([0, 1, 32767]),
    jitter=st.booleans(),
)
def test_any_series_becomes_50_finite_steps_within_its_recording(
    stream, lengths, width, rate_hz, top, jitter
):
    rng = np.random.default_rng(0)
    signals = []
    for length in lengths:
        values = rng.integers(0, top, (length, width), dtype=np.int16, endpoint=True)
        times = 100 + np.cumsum(rng.integers(0, 3, length)) / rate_hz
        signals.append(Signal(values, time_s=times) if jitter else Signal(values, rate_hz=rate_hz))
    prepared = prepare([{stream: signal} for signal in signals], [stream])
    assert prepared.inputs[0].shape == (len(lengths), 50, width)
    assert np.isfinite(prepared.inputs[0]).all()
    for signal, (start, end) in zip(signals, prepared.windows_s, strict=True):
        assert signal.times()[0] <= start <= end <= signal.times()[-1]
