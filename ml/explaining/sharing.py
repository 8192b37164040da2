"""What each stream adds to a model's answer, as Shapley values."""

import numpy as np

from ml.explaining.hiding import output_changes
from ml.explaining.usual import StandIns
from ml.fit import Model
from ml.series import Floats

DONORS = 12


def stream_contributions(model: Model, stand_ins: StandIns) -> dict[str, Floats]:
    """For each row, to the verdict's log-odds or to the estimated number. NaN where it lacks the stream.

    A row's streams are swapped for a donor's one by one, in a random order and in its reverse. That is exact
    for two streams, and for more unless three act together. Whole signals are swapped, so no image is new.
    """
    rng = np.random.default_rng(0)
    found: dict[str, Floats] = {}
    for row, sample in enumerate(stand_ins.samples):
        if not (streams := stand_ins.streams_of(row)):
            continue
        orders, variants = [], []
        for donor in range(DONORS):
            borrowed = [(stream, stand_ins.borrowed(row, stream, donor)) for stream in streams]
            order = rng.permutation(len(streams))
            for one in (order, order[::-1]):
                orders.append(one)
                variants += [
                    {**sample, **dict(borrowed[index] for index in one[: count + 1])}
                    for count in range(len(one))
                ]
        steps = -np.diff(output_changes(model, sample, variants).reshape(len(orders), -1), prepend=0)
        means = np.bincount(np.ravel(orders), steps.ravel()) / len(orders)
        for stream, mean in zip(streams, means, strict=True):
            found.setdefault(stream, np.full(len(stand_ins.samples), np.nan))[row] = mean
    return found
