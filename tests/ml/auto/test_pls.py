import numpy as np
import pytest
from sklearn.cross_decomposition import PLSRegression

from ml.auto.pls import FOLDS, MAX_COMPONENTS, fit_pls


def test_it_equals_scikit_learns_pls_with_the_count_that_does_best_on_the_folds():
    rng = np.random.default_rng(0)
    table = rng.normal(3, 1, (60, 30)).cumsum(axis=1)
    target = table[:, 10] - table[:, 14] + rng.normal(0, 1, 60)
    fold_of = np.arange(60) // 2 % FOLDS

    def held_out(count):
        estimates = np.zeros(60)
        for out in (fold_of == fold for fold in range(FOLDS)):
            pls = PLSRegression(count, scale=False).fit(table[~out], target[~out])
            estimates[out] = pls.predict(table[out]) - target[~out].mean() + target.mean()
        return estimates

    count = min(range(1, MAX_COMPONENTS + 1), key=lambda count: np.square(held_out(count) - target).sum())
    fit = fit_pls(table, target[:, None], fold_of)

    assert 1 < count < MAX_COMPONENTS
    assert fit.held_out[:, 0] == pytest.approx(held_out(count))
    reference = PLSRegression(count, scale=False).fit(table, target)
    assert (table @ fit.weights + fit.offset)[:, 0] == pytest.approx(reference.predict(table))


def test_it_stops_at_the_rank_of_the_table():
    table = np.random.default_rng(1).normal(size=(30, 2)) @ np.array([[1.0, 0, 1, 2], [0, 1, 1, 0]])
    fit = fit_pls(table, table[:, :2], np.arange(30) % FOLDS)
    assert table @ fit.weights + fit.offset == pytest.approx(table[:, :2])
