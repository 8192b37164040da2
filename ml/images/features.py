"""What a pre-trained backbone makes of an image. TensorFlow loads only for one that is not in the cache."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ml.images import pictures
from ml.images.cache import Features, cached
from ml.images.regions import region_features, thermal_region
from ml.images.weights import BACKBONES, weights_of

TOMATO_SIDE_PX = 150


def image_features(
    images: Sequence[NDArray[Any]], backbone: str = "resnet18", *, as_tomato_paper: bool = False
) -> Features:
    """(images, features) of raw (H, W, C) photos or thermal images: the mean of each last feature map.

    The tomato paper cuts the fruit out, takes 150×150 pixels, and keeps the maps whole.
    Of a thermal image a backbone sees only the pattern: `thermal_features` has the temperatures.
    """
    weights = weights_of(backbone)

    def work(image: NDArray[Any]) -> Features:
        from ml.networks.backbones import feature_map

        maps = feature_map(weights, picture_for(image, backbone, as_tomato_paper))
        return maps.ravel() if as_tomato_paper else np.asarray(maps.mean(axis=(0, 1)))

    return cached(images, work, backbone, f"{weights.sha256} {pictures.VERSION} {as_tomato_paper}")


def thermal_features(images: Sequence[NDArray[Any]]) -> Features:
    """(images, features): the values of `region_features` for raw (H, W, 1) thermal images."""

    def work(image: NDArray[Any]) -> Features:
        celsius = image[..., 0].astype(np.float32)
        return np.array(list(region_features(celsius, thermal_region(celsius)).values()), np.float32)

    return cached(images, work, "region", str(pictures.VERSION))


def picture_for(image: NDArray[Any], backbone: str, as_tomato_paper: bool) -> NDArray[np.float32]:
    side_px = TOMATO_SIDE_PX if as_tomato_paper else BACKBONES[backbone].side_px
    return pictures.picture(image, side_px, cut_out=as_tomato_paper)
