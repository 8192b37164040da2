import numpy as np
import pytest
from numpy.testing import assert_allclose

from ml.attribution import heatmaps, step_scores
from ml.errors import Untrainable


def test_step_scores_match_a_worked_example():
    heads = [
        [[1.0, 0.0, 0.0], [0.6, 0.2, 0.2], [0.0, 1.0, 0.0]],
        [[0.6, 0.4, 0.0], [0.2, 0.2, 0.6], [0.6, 0.2, 0.2]],
    ]
    # Mean of the heads: [.8 .2 0] [.4 .2 .4] [.3 .6 .1]
    # Plus I, halved:    [.9 .1 0] [.2 .6 .2] [.15 .3 .55]
    assert_allclose(step_scores(np.array([heads])), [[1.25 / 3, 1.0 / 3, 0.75 / 3]])


def test_heatmaps_are_scaled_within_each_row_and_then_averaged():
    maps = heatmaps(
        {
            "pressure": np.array([[0.5, 0.3, 0.2], [0.3, 0.3, 0.3]]),
            "vibration": np.array([[0.1, 0.6, 0.3], [0.3, 0.3, 0.4]]),
        }
    )
    assert_allclose(maps["pressure"], [[1, 1 / 3, 0], [0, 0, 0]], atol=1e-6)
    assert_allclose(maps["vibration"], [[0, 1, 0.4], [0, 0, 1]], atol=1e-6)
    assert_allclose(maps["fused"], [[0.5, 2 / 3, 0.2], [0, 0, 0.5]], atol=1e-6)


def test_a_stream_named_fused_is_not_overwritten():
    with pytest.raises(Untrainable, match="Rename that stream"):
        heatmaps({"fused": np.ones((1, 3))})
