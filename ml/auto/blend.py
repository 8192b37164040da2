"""Weighs the learners and calibrates their sum, by their predictions for fruit that they had not seen."""

import numpy as np
from scipy.optimize import minimize, minimize_scalar, nnls
from scipy.special import log_softmax

from ml.auto.blocks import Mask
from ml.series import Floats

EVENNESS = 15.0  # the pull of the weights towards equal shares, in rows
LIKENESS = 1 / 3  # the pull among learners of the same streams, in fruit for their number squared
SHRINKAGE = 0.7  # in mean variances; with less, a weak learner looks better on these rows than it is


def discriminant(scores: Floats, targets: Floats) -> tuple[Floats, Floats]:
    """The matrix and offset that turn a ridge's scores into log likelihoods, by shrunk LDA.

    With many classes the greatest score is a poor verdict: a class that lies between others never wins.
    """
    classes = targets.shape[1]
    if (scores * (targets - targets.mean(axis=0))).sum() <= 0:
        # Worse than chance. LDA would turn the scores round, and take that luck for skill.
        return np.zeros((classes, classes)), np.zeros(classes)
    counts = targets.sum(axis=0)[:, None]
    # Of a class that none of these rows is in, the scores say nothing.
    means = np.where(counts > 0, targets.T @ scores / counts.clip(1), scores.mean(axis=0))
    spread = scores - targets @ means
    covariance = spread.T @ spread / len(scores)
    shrinkage = (SHRINKAGE + classes / len(scores)) * np.trace(covariance) / classes + 1e-6
    matrix = np.linalg.solve(covariance + shrinkage * np.eye(classes), means.T)
    return matrix, -(means.T * matrix).sum(axis=0) / 2


def number_weights(estimates: Floats, targets: Floats, alike: Mask, rows_per_fruit: float) -> Floats:
    """Least squares with no negative weight. `estimates` is (learners, rows, 1), and both are centred.

    `alike` is (learners, learners): which read the same streams. The more of them there are, the likelier
    it is that the best was lucky, so the harder each is pulled to their mean.
    """
    learners, counts = len(estimates), alike.sum(axis=1, keepdims=True)
    noise = np.sqrt(rows_per_fruit * np.square(estimates - targets).mean(axis=(1, 2)).min())
    to_even = noise * np.sqrt(EVENNESS) * np.eye(learners)
    to_alike = noise * np.sqrt(LIKENESS) * (counts * np.eye(learners) - alike)
    wanted = np.concatenate([targets[:, 0], to_even.sum(axis=1) / learners, np.zeros(learners)])
    return np.asarray(nnls(np.vstack([estimates[..., 0].T, to_even, to_alike]), wanted)[0])


def class_weights(evidence: Floats, targets: Floats, prior: Floats) -> Floats:
    """The weights that give least log loss to `evidence` (learners, rows, classes) plus the log `prior`."""
    learners, rows, classes = evidence.shape
    # One row's worth of doubt in all, or a set without a held-out error would be given certainty.
    softened = (targets * rows + 1 / classes) / (rows + 1)

    def log_loss(logits: Floats) -> tuple[float, Floats]:
        logs = log_softmax(logits + prior, axis=1)
        return -float((softened * logs).sum()), np.exp(logs) - softened

    def gain(logits: Floats) -> float:
        best = minimize_scalar(lambda power: log_loss(np.exp(power) * logits)[0], bounds=(-20, 3))
        return float(np.exp(best.x))

    gains = np.array([gain(logits) for logits in evidence])
    tempered = gains[:, None, None] * evidence

    def loss(weights: Floats) -> tuple[float, Floats]:
        value, slope = log_loss(np.tensordot(weights, tempered, 1))
        uneven = weights - weights.mean()
        return value + EVENNESS * uneven @ uneven, np.tensordot(tempered, slope, 2) + 2 * EVENNESS * uneven

    best = minimize(loss, np.full(learners, 1 / learners), jac=True, bounds=[(0, None)] * learners)
    return np.asarray(gains * best.x)
