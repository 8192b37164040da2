"""The networks that decide from a row's concatenated features."""

from dataclasses import dataclass

import keras
from keras import layers

from ml.networks.architectures import DROPOUT, UNITS, Design
from ml.networks.encoders import batch_norm
from ml.networks.fast_layers import Dropout, Tensor
from ml.recipe import PINEAPPLE_FUSION, TOMATO_FUSION


@dataclass(frozen=True)
class Head(Design):
    """One linear layer, as replaces a pre-trained network's classifier."""

    width: int
    n_outputs: int

    batch_rows = 25  # the pineapple paper's

    def build(self) -> keras.Model:
        features = keras.Input((self.width,))
        return keras.Model([features], {"logits": layers.Dense(self.n_outputs)(self.hidden(features))})

    def hidden(self, x: Tensor) -> Tensor:
        return x


class PineappleHead(Head):
    def hidden(self, x: Tensor) -> Tensor:
        """On pooled features, the paper's convolution is a dense layer."""
        return Dropout(DROPOUT)(layers.Dense(UNITS, activation="relu")(x))


class TomatoHead(Head):
    def hidden(self, x: Tensor) -> Tensor:
        x = _dense(_dense(x, 512), 512)
        residual = Dropout(DROPOUT)(batch_norm(layers.Dense(512, use_bias=False)(_dense(x, 512))))
        return _dense(layers.ReLU()(x + residual), 256)


def head_of(family: str, width: int, n_outputs: int) -> Head:
    return {TOMATO_FUSION: TomatoHead, PINEAPPLE_FUSION: PineappleHead}.get(family, Head)(width, n_outputs)


def _dense(x: Tensor, units: int) -> Tensor:
    return Dropout(DROPOUT)(layers.ReLU()(batch_norm(layers.Dense(units, use_bias=False)(x))))
