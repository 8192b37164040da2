"""A trained network with its preprocessing: raw signals in, class probabilities out."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from ml import archive
from ml.networks.architectures import Architecture
from ml.networks.network import Arrays, Network
from ml.preprocessing import Preprocessor
from ml.signals import Sample


@dataclass(frozen=True, eq=False)
class NetworkClassifier:
    KIND: ClassVar[str] = "network"

    family: str
    classes: list[str]
    preprocessor: Preprocessor
    weights: Arrays

    def predict(self, samples: Sequence[Sample]) -> NDArray[np.float32]:
        # Preprocessing is cached by a signal's identity, and a notebook may have edited its array since.
        fresh = [{stream: replace(signal) for stream, signal in sample.items()} for sample in samples]
        return self._network.run(self.preprocessor.apply(fresh).inputs).probabilities

    def save(self) -> bytes:
        fields = {"family": self.family, "classes": self.classes, "preprocessor": asdict(self.preprocessor)}
        return archive.pack(self.KIND, fields, {f"weight_{i}": array for i, array in enumerate(self.weights)})

    @classmethod
    def restore(cls, fields: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> Self:
        weights = [arrays[f"weight_{i}"] for i in range(len(arrays))]
        return cls(
            fields["family"], fields["classes"], Preprocessor.from_json(fields["preprocessor"]), weights
        )

    @cached_property
    def _network(self) -> Network:
        """Its own, since the next fit overwrites the trainer's."""
        network = Network(Architecture(self.family, self.preprocessor.widths, len(self.classes)))
        network.model.set_weights(self.weights)
        return network
