import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import ndimage

from ml.contact import contact_span
from ml.series import bin_means, despike, high_pass
from ml.signals import Signal


def column(*values):
    return np.array(values, dtype=float)[:, None]


@pytest.mark.parametrize("frame", [0, 3, 6])
def test_a_one_frame_spike_is_removed_wherever_it_is(frame):
    values = np.full((7, 2), 10.0)
    values[frame, 1] = 3000
    assert_allclose(despike(values), 10)


@pytest.mark.parametrize(
    ("rate_hz", "tone_hz", "gain"),
    [(2200, 30, 0.707), (200, 30, 0.707), (200, 80, 1), (200, 1, 0), (40, 10, 0.707)],
)
def test_the_high_pass_corner_is_30_hz_or_a_quarter_of_a_slow_rate(rate_hz, tone_hz, gain):
    times = np.arange(10 * rate_hz) / rate_hz
    tone = 512 + np.sqrt(2) * np.sin(2 * np.pi * tone_hz * times)[:, None]
    assert high_pass(tone, times).std() == pytest.approx(gain, abs=0.01)


def test_bins_average_their_frames_and_ignore_those_outside():
    means = bin_means(column(99, 1, 3, 5, 7, 9, 99), np.arange(7.0), np.array([1.0, 3, 5]))
    assert_allclose(means, column(2, 7))


def test_an_empty_bin_is_interpolated():
    assert_allclose(bin_means(column(0, 6), np.array([0.0, 3]), np.arange(4.0)), column(0, 3, 6))


def test_contact_and_release_are_found_between_frames():
    assert contact_span(Signal(column(5, 5, 55, 105, 105, 105, 5, 5), 1)) == pytest.approx((1.2, 5.9))


def test_a_recording_that_ends_loaded_is_kept_to_its_end():
    assert contact_span(Signal(column(0, 0, 10, 10), 1)) == pytest.approx((1.1, 3))


@pytest.mark.parametrize("load", [(90, 100, 80, 0, 0), (7, 7, 7, 7, 7), (0, 0, 900, 0, 0)])
def test_there_is_no_contact_without_a_lasting_rise_from_rest(load):
    assert contact_span(Signal(column(*load), 1)) is None


@pytest.mark.parametrize("steps", [1, 2, 3, 40])
def test_despiking_is_scipys_mirrored_median_of_three(steps):
    values = np.random.default_rng(steps).normal(size=(steps, 4))
    assert (despike(values) == ndimage.median_filter(values, size=(3, 1), mode="mirror")).all()
