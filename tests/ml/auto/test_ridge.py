import numpy as np
import pytest
from sklearn.linear_model import Ridge

from ml.auto import ridge


@pytest.mark.parametrize("width", [3, 40])
def test_the_closed_form_equals_refitting_without_each_fruit(monkeypatch, width):
    monkeypatch.setattr(ridge, "PENALTIES", np.array([0.5]))
    rng = np.random.default_rng(0)
    table, targets = rng.normal(2, 1, (12, width)), rng.normal(5, 1, (12, 2))
    groups = [np.array(rows) for rows in ([0], [1, 7], [2, 3, 11], [4], [5, 6], [8, 9, 10])]
    reference = Ridge(alpha=0.5 * table.var(axis=0).sum())

    fit = ridge.fit_ridge(table @ table.T, targets, groups)

    assert table @ table.T @ fit.duals + fit.offset == pytest.approx(
        reference.fit(table, targets).predict(table)
    )
    for rows in groups:
        others = np.delete(targets, rows, axis=0)
        reference.fit(np.delete(table, rows, axis=0), others - others.mean(axis=0) + targets.mean(axis=0))
        assert fit.held_out[rows] == pytest.approx(reference.predict(table[rows]))
