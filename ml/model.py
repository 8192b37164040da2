"""Opens a saved model, whatever its family."""

from zipfile import BadZipFile

from ml import archive
from ml.errors import UnreadableModel
from ml.fit import Model
from ml.networks.classifier import NetworkClassifier

_KINDS = {NetworkClassifier.KIND: NetworkClassifier}


def load(data: bytes) -> Model:
    try:
        kind, fields, arrays = archive.unpack(data)
        return _KINDS[kind].restore(fields, arrays)
    except (BadZipFile, KeyError, TypeError, ValueError) as error:
        raise UnreadableModel(f"This file can't be read as a saved model: {error}.") from error
