"""The pre-trained backbones, and their weights: fetched once by name, or read from a folder."""

import hashlib
import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ml.errors import Untrainable

FOLDER_VARIABLE = "FRUITLAB_WEIGHTS"
_FILE = "model.safetensors"


@dataclass(frozen=True)
class Backbone:
    """The size, mean and SD are those that the weights' own configuration gives."""

    repository: str
    side_px: int
    mean: tuple[float, ...] = (0.485, 0.456, 0.406)
    sd: tuple[float, ...] = (0.229, 0.224, 0.225)


BACKBONES = {
    "resnet18": Backbone("timm/resnet18.a1_in1k", 224),
    "vgg16": Backbone("timm/vgg16.tv_in1k", 224),
    "inception_v3": Backbone("timm/inception_v3.tv_in1k", 299, (0.5,) * 3, (0.5,) * 3),
}


@dataclass(frozen=True)
class Weights:
    backbone: str
    path: Path
    sha256: str


def weights_of(backbone: str, sha256: str | None = None) -> Weights:
    """`sha256` is that of the weights that a model was trained with."""
    weights = _find(backbone, os.environ.get(FOLDER_VARIABLE))
    if sha256 not in (None, weights.sha256):
        raise Untrainable(
            f"The model was trained with other weights of {backbone} than those here. Their file has the "
            f"SHA-256 {sha256}. {FOLDER_VARIABLE} can name a folder that holds it."
        )
    return weights


def _find(backbone: str, folder: str | None) -> Weights:
    repository = BACKBONES[backbone].repository
    try:
        path = Path(folder, repository, _FILE) if folder else _fetch(repository)
        facts = path.stat()
        return Weights(backbone, path, _sha256(path, (facts.st_size, facts.st_mtime_ns)))
    except Exception as error:  # The hub's client passes on those of whichever transport it uses.
        cause = f"are not in {folder}" if folder else "could not be fetched from Hugging Face"
        raise Untrainable(f"The weights of {backbone} {cause}. {how_to_supply(backbone)}") from error


def how_to_supply(backbone: str) -> str:
    repository = BACKBONES[backbone].repository
    return (
        f"Save https://huggingface.co/{repository}/resolve/main/{_FILE} as FOLDER/{repository}/{_FILE}, "
        f"and start fruitlab with {FOLDER_VARIABLE}=FOLDER."
    )


@cache
def _sha256(path: Path, version: tuple[int, int]) -> str:
    """By `version`, since a file that was bad or half copied is mended while the workers run."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _fetch(repository: str) -> Path:
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url, try_to_load_from_cache

    # A download asks the hub for a newer revision even when one is on disk.
    if isinstance(on_disk := try_to_load_from_cache(repository, _FILE), str):
        return Path(on_disk)
    # One try first: on a closed network, a download would go on trying for minutes, in every fit.
    get_hf_file_metadata(hf_hub_url(repository, _FILE))
    return Path(hf_hub_download(repository, _FILE))
