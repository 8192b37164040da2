"""Fits any model to one split. A family's libraries are loaded only when it is asked for."""

from collections.abc import Sequence
from importlib.metadata import version

from ml.errors import Untrainable
from ml.fit import Fit, Labels, OnEpoch
from ml.recipe import ModelSpec, Schedule
from ml.signals import Sample
from ml.splits import Split


def fit_split(
    samples: Sequence[Sample],
    labels: Labels,
    split: Split,
    spec: ModelSpec,
    schedule: Schedule,
    *,
    seed: int,
    on_epoch: OnEpoch = None,
) -> Fit:
    """An exception from `on_epoch` aborts the fit. A process runs one fit at a time."""
    if len(labels) != len(samples):
        raise Untrainable(f"There are {len(samples)} rows but {len(labels)} labels.")
    if len(split.train) == 0 or len(split.val) == 0:
        raise Untrainable("The split needs both training and validation rows.")
    streams = spec.streams(sorted({name for sample in samples for name in sample}))
    from ml.networks.fitting import fit_network

    return fit_network(samples, labels, split, spec.family, streams, schedule, seed=seed, on_epoch=on_epoch)


def library_versions() -> dict[str, str]:
    """Of the libraries that decide a fit's numbers."""
    return {name: version(name) for name in ("fruitlab", "keras", "numpy", "scipy", "tensorflow")}
