"""Grows extra trees, each without some of the fruit, so that every fruit gets held-out votes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.tree import ExtraTreeClassifier, ExtraTreeRegressor

from ml.auto.blocks import Table
from ml.auto.trees import Trees
from ml.series import Floats
from ml.splits import Rows

ROUNDS = 40
FOLDS = 4  # trees in a round; each fruit is hidden from one of them
CANDIDATES = 100  # features tried at a node


def grow_forest(table: Table, targets: Floats, fruit: Rows, rng: np.random.Generator) -> tuple[Trees, Floats]:
    """The trees, and each row's mean vote among those that never saw its fruit."""
    outputs = targets.shape[1]
    learner = ExtraTreeRegressor if outputs == 1 else ExtraTreeClassifier
    answers = targets[:, 0] if outputs == 1 else targets.argmax(axis=1)
    columns = np.asfortranarray(table)
    codes, group_of = np.unique(fruit, return_inverse=True)
    folds = [rng.permutation(len(codes))[group_of] % FOLDS for _ in range(ROUNDS)]
    hidden = np.array([fold_of == fold for fold_of in folds for fold in range(FOLDS)])
    grown = [
        learner(max_features=min(CANDIDATES, table.shape[1]), random_state=rng.integers(2**31))
        .fit(columns, answers, sample_weight=(~rows).astype(np.float64), check_input=False)
        .tree_
        for rows in hidden
    ]
    trees = _flatten(grown, None if outputs == 1 else np.unique(answers))
    return trees, np.einsum("tr,rto->ro", hidden, trees.votes(table, outputs)) / ROUNDS


def _flatten(grown: Sequence[Any], classes: Rows | None) -> Trees:
    """`classes` are those among the rows, which may not be all."""
    roots = np.cumsum([0, *(tree.node_count for tree in grown[:-1])], dtype=np.int32)
    children = []
    for root, tree in zip(roots, grown, strict=True):
        pairs = np.column_stack([tree.children_left, tree.children_right])
        children.append(root + np.where(pairs < 0, np.arange(tree.node_count)[:, None], pairs))
    values = np.concatenate([tree.value[:, 0] for tree in grown])
    return Trees(
        roots,
        np.concatenate(children).astype(np.int32),
        np.concatenate([tree.feature.clip(0) for tree in grown]).astype(np.int32),
        np.concatenate([tree.threshold for tree in grown]),
        values[:, 0] if classes is None else classes[values.argmax(axis=1)].astype(np.float64),
    )
