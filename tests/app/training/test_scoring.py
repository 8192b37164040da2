from types import SimpleNamespace

import pytest

from app.training.scoring import pools_of


@pytest.mark.parametrize(("labels", "pools"), [("xxxyy", [0, 0, 0, 1, 1]), ("xxyyy", [0, 1, 2, 3, 4])])
def test_labels_never_choose_which_views_are_pooled(labels, pools):
    data = SimpleNamespace(dataset=SimpleNamespace(classes=True), fruit=list("AAABB"), labels=list(labels))
    assert pools_of(data).tolist() == pools
