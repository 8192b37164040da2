import numpy as np
import pytest

from ml.checks import series_width
from ml.errors import Untrainable
from ml.signals import Signal

GOOD = {"force": Signal(np.ones((3, 2)), rate_hz=10)}


def test_rows_may_differ_in_length_and_clock():
    assert series_width([GOOD, {"force": Signal(np.ones((1, 2)), time_s=np.array([7.0]))}], "force") == 2


@pytest.mark.parametrize(
    ("signal", "cause"),
    [
        (Signal(np.ones((3, 5)), rate_hz=10), "5 channels, not 2"),
        (Signal(np.ones((0, 2)), rate_hz=10), "empty"),
        (Signal(np.array([[1, np.nan]]), rate_hz=10), "NaN"),
        (Signal(np.ones((2, 2)), time_s=np.array([1.0, 0.0])), "rising order"),
        (Signal(np.ones((2, 1)), wavelength_nm=np.array([500.0, 600.0])), "not a time series"),
        (Signal(np.ones((2, 2, 3))), "not a time series"),
    ],
)
def test_an_unusable_signal_is_refused_with_its_row(signal, cause):
    with pytest.raises(Untrainable, match=f"'force' of row 2 .*{cause}"):
        series_width([GOOD, {"force": signal}], "force")


def test_a_missing_stream_is_refused_with_its_row():
    with pytest.raises(Untrainable, match="Row 2 lacks the stream 'force'"):
        series_width([GOOD, {}], "force")
