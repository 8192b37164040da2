"""The tomato and pineapple papers' networks that read one stream. Each gives `logits` and `features`."""

from dataclasses import dataclass
from typing import Any, ClassVar

import keras
from keras import layers

from ml.images.weights import Weights
from ml.networks import backbones, fast_layers
from ml.networks.architectures import DROPOUT, UNITS, Design
from ml.networks.fast_layers import Tensor

SPECTRUM_FEATURES = 10
# PyTorch's. With Keras' own 0.99, the statistics of a few dozen fruit would lag by ten epochs.
NORM_MOMENTUM = 0.9


@dataclass(frozen=True)
class Encoder(Design):
    shape: tuple[int, ...]
    n_outputs: int

    dtype: ClassVar[str] = "float32"

    def build(self) -> keras.Model:
        stream = keras.Input(self.shape, dtype=self.dtype)
        features = self.encode(stream)
        return keras.Model([stream], {"logits": self.decide(features), "features": features})

    def encode(self, x: Tensor) -> Tensor:
        raise NotImplementedError

    def decide(self, features: Tensor) -> Tensor:
        return layers.Dense(self.n_outputs)(features)


class SpectrumCnn(Encoder):
    def encode(self, x: Tensor) -> Tensor:
        for filters in (16, 32, 64):
            x = fast_layers.Conv1D(filters, 5, padding="same", use_bias=False)(x)
            x = fast_layers.MaxPooling1D()(layers.ReLU()(batch_norm(x)))
        return layers.Dense(SPECTRUM_FEATURES)(fast_layers.Dropout(DROPOUT)(layers.Flatten()(x)))


class HapticLstm(Encoder):
    def encode(self, x: Tensor) -> Tensor:
        """The mean state: by the last one, the jaws have long been open."""
        return layers.GlobalAveragePooling1D()(fast_layers.LSTM(UNITS, return_sequences=True)(x))


@dataclass(frozen=True)
class TunedBlock(Encoder):
    """A backbone's last block, which starts from its pre-trained weights and reads the trunk's maps."""

    weights: Weights
    pooled: bool

    dtype = "float16"  # The maps of a few thousand images take gigabytes.
    learning_rate = 1e-4
    compiled = False  # XLA's convolutions are slower on a CPU.

    def encode(self, x: Tensor) -> Tensor:
        maps = LastBlock(self.weights)(x)
        return layers.GlobalAveragePooling2D()(maps) if self.pooled else layers.Flatten()(maps)

    def decide(self, features: Tensor) -> Tensor:
        return super().decide(fast_layers.Dropout(DROPOUT)(batch_norm(features)))


def batch_norm(x: Tensor) -> Tensor:
    return layers.BatchNormalization(momentum=NORM_MOMENTUM)(x)


class LastBlock(layers.Layer):  # type: ignore[misc]
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        plan, self._names, self._pairs = backbones.PLANS[weights.backbone], [], []
        self._block = plan.last_block
        for name, pair in backbones.convolutions(weights).items():
            if name.startswith(plan.last_layers):
                self._names.append(name)
                self._pairs.append([self._starting_from(tensor) for tensor in pair])

    def call(self, maps: Tensor) -> Tensor:
        tensors = {
            name: (kernel.value, bias.value)
            for name, (kernel, bias) in zip(self._names, self._pairs, strict=True)
        }
        return self._block(backbones.Layers(tensors), maps)

    def _starting_from(self, tensor: Tensor) -> Any:
        return self.add_weight(shape=tensor.shape, initializer=lambda shape, dtype: tensor)
