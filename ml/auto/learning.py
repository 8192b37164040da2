"""Fits the ensemble to the features of the rows whose labels it may see."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from ml.auto import blend, pls
from ml.auto.blocks import Block, Columns, Mask, Table
from ml.auto.ensemble import Ensemble, rows_by_streams
from ml.auto.forest import grow_forest
from ml.auto.learners import Forest, Learner, Linear, Radial, squared_distances
from ml.auto.record import Record, Streams, are_enough
from ml.auto.ridge import Solution, fit_narrow_ridge, fit_ridge
from ml.auto.scaling import Scaler
from ml.auto.trees import forest_evidence
from ml.series import Floats
from ml.splits import Rows

OVERSHOOT = 2.0  # an estimate lies within this many times the farthest known number from the mean
REACHES = (1.0, 8.0)  # of a radial kernel, in mean squared distances between rows

Blocks = tuple[Block, ...]
Fitted = tuple[Learner, Floats]
"""A learner, and its evidence for each of its rows with that fruit held out."""
Method = Callable[["_Teacher", Blocks, Mask], Fitted]


def learn(
    table: Table,
    columns: Columns,
    held: Sequence[Streams],
    instruments: Sequence[Streams],
    targets: Floats,
    fruit: Rows,
    seed: int,
) -> tuple[Ensemble, Floats]:
    """The ensemble and its scores for held-out fruit. `targets` is one-hot, or one column of numbers."""
    is_number = targets.shape[1] == 1
    base = targets.mean(axis=0) if is_number else np.log(targets.mean(axis=0))
    if is_number:
        targets = targets - base
    streams = frozenset().union(*instruments)
    names = np.array(sorted(streams))
    holds = np.array([[name in row for name in names] for row in held])
    has = {block: np.array([block.needs <= row for row in held]) for block in columns}
    scaler = Scaler.fit(table, columns, has)
    teacher = _Teacher(scaler.apply(table), columns, has, targets, fruit, np.random.default_rng(seed))
    teams = [streams, *instruments, Counter(held).most_common(1)[0][0]]
    learners, needs, spare, evidence = [], [], [], []
    for method, blocks in _plan(columns, teams):
        needed = np.isin(names, [name for block in blocks for name in block.needs])
        if are_enough(holds[:, needed], fruit):
            rows = np.asarray(holds[:, needed].all(axis=1))
            learner, held_out = method(teacher, blocks, rows)
            learners.append(learner)
            needs.append(needed)
            spare.append(blocks[0].role == "spare")
            evidence.append(np.zeros(targets.shape, np.float32))
            evidence[-1][rows] = held_out
    record = Record(names, holds, fruit, targets, np.array(needs), np.array(spare), np.array(evidence))
    ensemble = Ensemble(scaler, learners, base, streams, record.weigh(streams, base), record)
    scores = np.zeros(targets.shape)
    for own, alike in rows_by_streams(held).items():
        scores[alike] = base + np.tensordot(ensemble.shares_for(own), record.evidence[:, alike], 1)
    return ensemble, scores


def _plan(columns: Columns, teams: Sequence[Streams]) -> list[tuple[Method, Blocks]]:
    """Which method learns from which blocks. A team is streams that get a ridge and a forest together."""
    linear = [(block,) for block in columns if block.role == "linear"]
    radial = [(block,) for block in columns if block.role == "radial"]
    spare = [block for block in columns if block.role == "spare"]
    usual = [block for block in columns if block.role in ("plain", "radial")]
    together = [tuple(block for block in usual if block.needs <= team) for team in teams]
    # A stream's own ridge must outlast the loss of another, so it leaves out what is read along them.
    fewest = {block.stream: block.needs for block in sorted(usual, key=lambda block: -len(block.needs))}
    ridges = [
        *together,
        *(tuple(other for other in usual if other.kind == block.kind) for block in usual),
        *(tuple(b for b in usual if (b.stream, b.needs) == own) for own in fewest.items()),
        *(tuple(other for other in spare if other.stream == block.stream) for block in spare),
    ]
    plan: dict[Method, Sequence[Blocks]] = {
        _Teacher.ridge: ridges,
        _Teacher.narrow_ridge: linear,
        _Teacher.pls: linear,
        _Teacher.radial: radial,
        _Teacher.forest: together,
    }
    return [(method, blocks) for method in plan for blocks in dict.fromkeys(plan[method]) if blocks]


@dataclass(frozen=True, eq=False)
class _Teacher:
    """Each method fits one kind of learner to some blocks of the rows that have them."""

    scaled: Table
    columns: Columns
    has: dict[Block, Mask]
    targets: Floats
    fruit: Rows
    rng: np.random.Generator
    _grams: dict[Block, tuple[float, Table]] = field(default_factory=dict)

    def ridge(self, blocks: Blocks, rows: Mask) -> Fitted:
        gram = np.zeros((len(rows), len(rows)))
        for gain, own in map(self._gram, blocks):
            gram += gain * own.astype(np.float64)
        ridge = fit_ridge(gram[rows][:, rows], self.targets[rows], self.fruit[rows])
        duals = np.zeros(self.targets.shape, np.float32)
        duals[rows] = ridge.weights
        parts = [self._gram(block)[0] * self.scaled[:, self.columns[block]].T @ duals for block in blocks]
        return self._linear(blocks, rows, replace(ridge, weights=np.concatenate(parts)))

    def narrow_ridge(self, blocks: Blocks, rows: Mask) -> Fitted:
        table = self._table(blocks, rows).astype(np.float64)
        return self._linear(blocks, rows, fit_narrow_ridge(table, self.targets[rows], self.fruit[rows]))

    def pls(self, blocks: Blocks, rows: Mask) -> Fitted:
        codes, group_of = np.unique(self.fruit[rows], return_inverse=True)
        fold_of = self.rng.permutation(len(codes))[group_of] % pls.FOLDS
        table = self._table(blocks, rows).astype(np.float64)
        return self._linear(blocks, rows, pls.fit_pls(table, self.targets[rows], fold_of))

    def radial(self, blocks: Blocks, rows: Mask) -> Fitted:
        table, targets = self._table(blocks, rows), self.targets[rows]
        distances = squared_distances(table, table)
        ridges = {
            reach: fit_ridge(np.exp(-distances / reach), targets, self.fruit[rows])
            for reach in np.array(REACHES) * (distances.mean() + 1e-6)
        }
        reach = min(ridges, key=lambda reach: np.square(ridges[reach].held_out - targets).sum())
        best = _as_evidence(ridges[reach], targets)
        return Radial(self._places(blocks), table, np.array(reach), best.weights, best.offset), best.held_out

    def forest(self, blocks: Blocks, rows: Mask) -> Fitted:
        targets = self.targets[rows]
        trees, votes = grow_forest(self._table(blocks, rows), targets, self.fruit[rows], self.rng)
        # The votes hold the classes' shares, which the ensemble's base has counted already.
        usual = forest_evidence(targets.mean(axis=0, keepdims=True))[0] * (targets.shape[1] > 1)
        placed = replace(trees, feature=self._places(blocks)[trees.feature])
        return Forest(**vars(placed), offset=-usual), forest_evidence(votes) - usual

    def _linear(self, blocks: Blocks, rows: Mask, solution: Solution) -> Fitted:
        targets = self.targets[rows]
        solution = _as_evidence(solution, targets)
        limit = np.array(OVERSHOOT * np.abs(targets).max() if targets.shape[1] == 1 else np.inf)
        learner = Linear(self._places(blocks), solution.weights.astype(np.float32), solution.offset, limit)
        return learner, solution.held_out.clip(-limit, limit)

    def _gram(self, block: Block) -> tuple[float, Table]:
        if block not in self._grams:
            table = self.scaled[:, self.columns[block]]
            variance = float(table[self.has[block]].var(axis=0).sum())
            # A block counts by the root of its size, or thousands of kernels would drown the physics.
            self._grams[block] = variance**-0.5 if variance else 0.0, table @ table.T
        return self._grams[block]

    def _places(self, blocks: Blocks) -> NDArray[np.int32]:
        return np.concatenate([np.r_[self.columns[block]] for block in blocks], dtype=np.int32)

    def _table(self, blocks: Blocks, rows: Mask) -> Table:
        return np.hstack([self.scaled[rows, self.columns[block]] for block in blocks])


def _as_evidence(scores: Solution, targets: Floats) -> Solution:
    if targets.shape[1] == 1:
        return scores
    matrix, shift = blend.discriminant(scores.held_out, targets)
    return Solution(scores.weights @ matrix, scores.offset @ matrix + shift, scores.held_out @ matrix + shift)
