"""A trained model of branches and a head: raw signals in, class probabilities or numbers out."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from ml import archive
from ml.checks import require_like_units
from ml.fusion.scaling import Floats32, Scaling
from ml.fusion.sources import SOURCES, Encoded, Source, Spectrum, Values
from ml.networks.heads import head_of
from ml.networks.network import shared_network
from ml.networks.readout import Readout
from ml.signals import Sample

Arrays = Mapping[str, NDArray[Any]]


@dataclass(frozen=True, eq=False)
class Branch:
    source: Source
    input_scaling: Scaling | None = None
    encoder_weights: Floats32 | None = None
    feature_scaling: Scaling | None = None

    def inputs(self, values: Values) -> Values:
        return self.input_scaling.apply(values) if self.input_scaling else values

    def encoded(self, values: Values, n_outputs: int, *, as_logits: bool = False) -> Floats32:
        if not isinstance(self.source, Encoded):
            return np.asarray(values, np.float32)
        network = shared_network(self.source.encoder(values.shape[1:], n_outputs))
        return (network.logits if as_logits else network.features)(
            self.encoder_weights, [self.inputs(values)]
        )

    def arrays(self) -> Arrays:
        scalings = {"input": self.input_scaling, "feature": self.feature_scaling}
        found = {
            f"{name}_{part}": array
            for name, one in scalings.items()
            if one
            for part, array in vars(one).items()
        }
        return found if self.encoder_weights is None else found | {"encoder": self.encoder_weights}

    @classmethod
    def restore(cls, source: Mapping[str, Any], arrays: Arrays) -> Self:
        def scaling(name: str) -> Scaling | None:
            keys = [f"{name}_{part.name}" for part in fields(Scaling)]
            return Scaling(*(arrays[key] for key in keys)) if keys[0] in arrays else None

        return cls(
            SOURCES[source["kind"]](**source["fields"]),
            scaling("input"),
            arrays.get("encoder"),
            scaling("feature"),
        )


@dataclass(frozen=True, eq=False)
class FusionModel:
    KIND: ClassVar[str] = "fusion"

    family: str
    branches: list[Branch]
    head_weights: Floats32 | None
    """None where the only branch has an encoder, whose own last layer decides."""
    readout: Readout

    @property
    def classes(self) -> list[str] | None:
        return self.readout.classes

    def predict(self, samples: Sequence[Sample]) -> Floats32:
        n_outputs, parts = self.readout.n_outputs, []
        for branch in self.branches:
            values = branch.source.read(samples)
            if isinstance(branch.source, Spectrum) and branch.input_scaling:
                require_like_units(branch.source.stream, values[..., 0], branch.input_scaling.mean[..., 0])
            part = branch.encoded(values, n_outputs, as_logits=self.head_weights is None)
            parts.append(branch.feature_scaling.apply(part) if branch.feature_scaling else part)
        joined = np.hstack(parts)
        if self.head_weights is None:
            return self.readout.outputs(joined)
        head = shared_network(head_of(self.family, joined.shape[1], n_outputs))
        return self.readout.outputs(head.logits(self.head_weights, [joined]))

    def save(self) -> bytes:
        sources = [{"kind": type(one.source).__name__, "fields": asdict(one.source)} for one in self.branches]
        arrays = {
            f"{number}_{name}": array
            for number, branch in enumerate(self.branches)
            for name, array in branch.arrays().items()
        }
        if self.head_weights is not None:
            arrays["head"] = self.head_weights
        return archive.pack(
            self.KIND, {"family": self.family, "sources": sources, "readout": asdict(self.readout)}, arrays
        )

    @classmethod
    def restore(cls, fields: Mapping[str, Any], arrays: Arrays) -> Self:
        branches = [
            Branch.restore(source, {key.removeprefix(f"{number}_"): array for key, array in arrays.items()})
            for number, source in enumerate(fields["sources"])
        ]
        return cls(fields["family"], branches, arrays.get("head"), Readout(**fields["readout"]))
