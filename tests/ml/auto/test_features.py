import numpy as np
import pytest

from ml.auto import features
from ml.auto.layout import Layout
from ml.errors import Untrainable
from ml.signals import Signal


def extract(sample):
    found = features.extract([sample], Layout.fit([sample], sorted(sample), np.arange(1)))
    return features.tabulate(found, features.columns_of(found), 1)


def test_the_features_change_only_with_their_version():
    draws = np.random.RandomState(0)
    sample = {
        "pad": Signal(draws.normal(size=(60, 3)).cumsum(axis=0), rate_hz=20),
        "film": Signal(draws.normal(size=(1200, 1)), rate_hz=400),
    }
    (row,) = extract(sample)
    digest = row @ draws.uniform(size=len(row))
    assert (features.VERSION, len(row), digest) == (2, 11734, pytest.approx(4203.45, abs=0.05))


def test_a_very_wide_pad_has_no_more_features_than_one_of_64_cells():
    wide, usual = (extract({"pad": Signal(np.ones((20, cells)), rate_hz=10)}) for cells in (1000, 64))
    assert wide.shape == usual.shape


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_values_that_overflow_are_refused():
    with pytest.raises(Untrainable, match="Row 1 holds values too large"):
        extract({"pad": Signal(np.arange(20.0)[:, None] * 1e100, rate_hz=10)})
