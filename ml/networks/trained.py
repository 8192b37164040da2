"""A trained network with its preprocessing: raw signals in, class probabilities or numbers out."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from ml import archive
from ml.networks.architectures import Architecture
from ml.networks.network import shared_network
from ml.networks.readout import Readout
from ml.preprocessing import Preprocessor
from ml.signals import Sample


@dataclass(frozen=True, eq=False)
class TrainedNetwork:
    KIND: ClassVar[str] = "network"

    family: str
    preprocessor: Preprocessor
    weights: NDArray[np.float32]
    readout: Readout

    @property
    def classes(self) -> list[str] | None:
        return self.readout.classes

    def predict(self, samples: Sequence[Sample]) -> NDArray[np.float32]:
        # Preprocessing is cached by a signal's identity, and a notebook may have edited its array since.
        fresh = [{stream: replace(signal) for stream, signal in sample.items()} for sample in samples]
        inputs = self.preprocessor.apply(fresh).inputs
        network = shared_network(Architecture(self.family, self.preprocessor.widths, self.readout.n_outputs))
        return self.readout.outputs(network.logits(tf.constant(self.weights), inputs))

    def save(self) -> bytes:
        fields = {
            "family": self.family,
            "preprocessor": asdict(self.preprocessor),
            "readout": asdict(self.readout),
        }
        return archive.pack(self.KIND, fields, {"weights": self.weights})

    @classmethod
    def restore(cls, fields: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> Self:
        preprocessor = Preprocessor.from_json(fields["preprocessor"])
        return cls(fields["family"], preprocessor, arrays["weights"], Readout(**fields["readout"]))
