"""What every trained model offers, whatever its family, and how a saved one is opened."""

from collections.abc import Sequence
from typing import Protocol
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from ml import archive
from ml.errors import UnreadableModel
from ml.networks.classifier import NetworkClassifier
from ml.signals import Sample

_KINDS = {NetworkClassifier.KIND: NetworkClassifier}


class Model(Protocol):
    @property
    def classes(self) -> list[str]: ...

    def predict(self, samples: Sequence[Sample]) -> NDArray[np.float32]:
        """(rows, classes) probabilities, from raw signals."""

    def save(self) -> bytes: ...


def load(data: bytes) -> Model:
    try:
        kind, fields, arrays = archive.unpack(data)
        return _KINDS[kind].restore(fields, arrays)
    except (BadZipFile, KeyError, TypeError, ValueError) as error:
        raise UnreadableModel(f"This file can't be read as a saved model: {error}.") from error
