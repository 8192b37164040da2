"""Opens a saved model, whatever its family. Only a network loads TensorFlow."""

from pkgutil import resolve_name
from zipfile import BadZipFile

from ml import archive
from ml.errors import UnreadableModel
from ml.fit import Model

_KINDS = {
    "auto": "ml.auto.model:AutoModel",
    "network": "ml.networks.trained:TrainedNetwork",
    "fusion": "ml.fusion.model:FusionModel",
}


def load(data: bytes) -> Model:
    try:
        kind, fields, arrays = archive.unpack(data)
        model: Model = resolve_name(_KINDS[kind]).restore(fields, arrays)
    except (BadZipFile, KeyError, TypeError, ValueError) as error:
        raise UnreadableModel(f"This file can't be read as a saved model: {error}.") from error
    return model
