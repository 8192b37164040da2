import numpy as np
import pytest
from sklearn.linear_model import Ridge

from ml.auto import ridge


@pytest.mark.parametrize("width", [3, 40])
@pytest.mark.parametrize("narrow", [False, True])
def test_the_closed_form_equals_refitting_without_each_fruit(monkeypatch, width, narrow):
    monkeypatch.setattr(ridge, "LIGHT_PENALTIES", np.array([0.5]))
    monkeypatch.setattr(ridge, "PENALTIES", np.array([0.5]))
    rng = np.random.default_rng(0)
    table, targets = rng.normal(2, 1, (12, width)), rng.normal(5, 1, (12, 2))
    fruit = np.array([0, 1, 2, 2, 3, 4, 4, 1, 5, 5, 5, 2])
    reference = Ridge(alpha=0.5 * table.var(axis=0).sum())

    inputs = table if narrow else table @ table.T
    fit = (ridge.fit_narrow_ridge if narrow else ridge.fit_ridge)(inputs, targets, fruit)

    assert inputs @ fit.weights + fit.offset == pytest.approx(reference.fit(table, targets).predict(table))
    for rows in (fruit == code for code in range(6)):
        others = np.delete(targets, rows, axis=0)
        reference.fit(np.delete(table, rows, axis=0), others - others.mean(axis=0) + targets.mean(axis=0))
        assert fit.held_out[rows] == pytest.approx(reference.predict(table[rows]))
