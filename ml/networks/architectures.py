"""The citrus paper's Transformer, and our baselines. They differ only in the branch that reads a stream."""

from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import ClassVar

import keras
import numpy as np
from keras import layers
from numpy.typing import NDArray

from ml.networks import fast_layers
from ml.networks.fast_layers import Tensor
from ml.preprocessing import STEPS

HEADS = 2
KEY_WIDTH = 32
UNITS = 64
DROPOUT = 0.3
MIN_WIDTH = 16
LEARNING_RATE = 1e-3
BATCH_ROWS = 16


class Design:
    """A network and the way it is trained. Equal designs share what was traced and compiled."""

    learning_rate: ClassVar[float] = LEARNING_RATE
    batch_rows: ClassVar[int] = BATCH_ROWS
    compiled: ClassVar[bool] = True
    n_outputs: int

    def build(self) -> keras.Model:
        """Takes a list of tensors, and gives a dict with the `logits`."""
        raise NotImplementedError


@dataclass(frozen=True)
class Architecture(Design):
    family: str
    widths: tuple[int, ...]
    n_outputs: int
    """One for a number, or one for each class."""

    def build(self, kit: ModuleType = fast_layers) -> keras.Model:
        """Takes a tensor per stream. Gives the logits, then each stream's attention if the family has any.

        With `keras.layers` as the kit, it is the same network in stock layers.
        """
        inputs = [keras.Input((STEPS, width)) for width in self.widths]
        branches = [_BRANCHES[self.family](stream, kit) for stream in inputs]
        x = layers.Flatten()(layers.Concatenate()([features for features, *_ in branches]))
        x = kit.Dropout(DROPOUT)(layers.Dense(UNITS, activation="relu")(x))
        logits = layers.Dense(self.n_outputs)(layers.Dense(UNITS, activation="relu")(x))
        attention = [weights for _, *maps in branches for weights in maps]
        return keras.Model(inputs, {"logits": logits, "attention": attention})


def _transformer(x: Tensor, kit: ModuleType) -> list[Tensor]:
    # LayerNorm takes away each step's mean and scale, which is all that one or two channels have.
    if x.shape[-1] < MIN_WIDTH:
        x = layers.Dense(MIN_WIDTH)(x)
    x = x + _positional_encoding(x.shape[-1])
    normalised = layers.LayerNormalization()(x)
    attended, attention = kit.MultiHeadAttention(HEADS, KEY_WIDTH)(
        normalised, normalised, return_attention_scores=True
    )
    return [kit.Dropout(DROPOUT)(layers.LayerNormalization()(x + attended)), attention]


def _lstm(x: Tensor, kit: ModuleType) -> list[Tensor]:
    return _pooled(kit.LSTM(UNITS, return_sequences=True)(x), kit)


def _rnn(x: Tensor, kit: ModuleType) -> list[Tensor]:
    return _pooled(layers.SimpleRNN(UNITS, return_sequences=True)(x), kit)


def _cnn(x: Tensor, kit: ModuleType) -> list[Tensor]:
    for filters in (UNITS // 2, UNITS):
        x = kit.MaxPooling1D()(kit.Conv1D(filters, 5, padding="same", activation="relu")(x))
    return [kit.Dropout(DROPOUT)(x)]


def _pooled(states: Tensor, kit: ModuleType) -> list[Tensor]:
    """The mean state: by the last one, the contact at the start of a grasp is forgotten."""
    return [kit.Dropout(DROPOUT)(layers.GlobalAveragePooling1D()(states))]


def _positional_encoding(width: int) -> NDArray[np.float32]:
    """Sines on the even channels and cosines on the odd ones, as in Vaswani et al. (2017)."""
    channel = np.arange(width)
    angle = np.arange(STEPS)[:, None] / 10_000 ** (2 * (channel // 2) / width)
    return np.where(channel % 2, np.cos(angle), np.sin(angle)).astype(np.float32)


_BRANCHES: dict[str, Callable[[Tensor, ModuleType], list[Tensor]]] = {
    "transformer": _transformer,
    "lstm": _lstm,
    "rnn": _rnn,
    "cnn": _cnn,
}
