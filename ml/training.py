"""Fits any model to one split. A family's libraries are loaded only when it is asked for."""

from collections.abc import Sequence
from importlib.metadata import version

from ml.errors import Untrainable
from ml.fit import Fit, Labels, OnEpoch, OnWork
from ml.recipe import AUTO, CITRUS_NETWORKS, ModelSpec, Schedule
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
    on_work: OnWork = None,
    fruit: Sequence[str] | None = None,
) -> Fit:
    """An exception from `on_epoch` or `on_work` aborts the fit. A process runs one fit at a time.

    `fruit` is each row's code. Without it, `auto` takes every row for a fruit of its own.
    """
    if len(labels) != len(samples):
        raise Untrainable(f"There are {len(samples)} rows but {len(labels)} labels.")
    if fruit is not None and len(fruit) != len(samples):
        raise Untrainable(f"There are {len(samples)} rows but {len(fruit)} fruit codes.")
    if len(split.train) == 0 or len(split.val) == 0:
        raise Untrainable("The split needs both training and validation rows.")
    streams = spec.streams({name: signal.kind for sample in samples for name, signal in sample.items()})
    if spec.family == AUTO:
        from ml.auto.fitting import fit_auto

        return fit_auto(samples, labels, split, streams, seed=seed, fruit=fruit)
    if spec.family not in CITRUS_NETWORKS:
        from ml.fusion.fitting import Fitting

        return Fitting(samples, labels, split, spec, schedule, seed, on_epoch, on_work).fit(streams)
    from ml.networks.fitting import fit_network

    return fit_network(samples, labels, split, spec.family, streams, schedule, seed=seed, on_epoch=on_epoch)


def library_versions() -> dict[str, str]:
    """Of the libraries that decide a fit's numbers."""
    names = ("fruitlab", "keras", "numpy", "scikit-learn", "scipy", "tensorflow")
    return {name: version(name) for name in names}
