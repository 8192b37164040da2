import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax

from ml.errors import Untrainable
from ml.networks.readout import Readout

THREE = Readout(["a", "b", "c"])


def test_the_temperature_undoes_a_known_overconfidence():
    rng = np.random.default_rng(0)
    honest = rng.normal(0, 1.5, (4000, 3))
    targets = rng.multinomial(1, softmax(honest, axis=1))
    assert THREE.calibrated(3 * honest, targets).temperature == pytest.approx(3, rel=0.05)


@pytest.mark.parametrize("rows", [2, 10, 48])
def test_rows_without_an_error_earn_only_the_confidence_of_their_number(rows):
    targets = np.eye(3)[np.arange(rows) % 3]
    logits = 20 * targets
    assert_allclose(
        THREE.calibrated(logits, targets).outputs(logits).max(axis=1), (rows + 1) / (rows + 2), 1e-4
    )


@given(seed=st.integers(0, 2**16), rows=st.integers(1, 30), spread=st.floats(0.1, 100))
def test_calibration_changes_no_predicted_class(seed, rows, spread):
    rng = np.random.default_rng(seed)
    logits = rng.normal(0, spread, (rows, 3)).astype(np.float32)
    outputs = THREE.calibrated(logits, np.eye(3)[rng.integers(3, size=rows)]).outputs(logits)
    assert_array_equal(outputs.argmax(axis=1), logits.argmax(axis=1))
    assert_allclose(outputs.sum(axis=1), 1, atol=1e-5)


def test_numbers_are_standardised_by_the_training_rows_alone():
    labels = [10.0, 14.0, 20.0]
    readout = Readout.fit(labels, np.arange(2))
    assert readout.targets(labels).tolist() == [[-1], [1], [4]]
    assert readout.outputs(readout.targets(labels)).tolist() == [[10], [14], [20]]


@pytest.mark.parametrize(
    ("labels", "cause"),
    [(["a"] * 3, "single class 'a'"), ([1.0, 2.0, np.nan], "row 3 is NaN"), ([5.0, 5.0, 6.0], "the label 5")],
)
def test_labels_that_teach_nothing_are_refused(labels, cause):
    with pytest.raises(Untrainable, match=cause):
        Readout.fit(labels, np.arange(2))
