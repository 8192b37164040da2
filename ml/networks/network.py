"""A network as a function of its weights, traced once and shared by every fit and saved model."""

import math
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import compress
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from ml.attribution import step_scores
from ml.networks.architectures import Design
from ml.networks.fast_layers import Tensor

Arrays = Sequence[NDArray[np.floating[Any]]]

CHUNK_ROWS = 256  # bounds the memory that the attention maps take


def use_threads(count: int) -> None:
    """Limit TensorFlow's threads. It must be called before the first fit or prediction."""
    tf.config.threading.set_intra_op_parallelism_threads(count)
    tf.config.threading.set_inter_op_parallelism_threads(1)


def flatten(tensors: Sequence[Tensor]) -> Tensor:
    return tf.concat([tf.reshape(tensor, [-1]) for tensor in tensors], axis=0)


def constants(inputs: Arrays) -> list[Tensor]:
    return [tf.constant(stream) for stream in inputs]


class Network:
    """`weights` are those of all the layers in one flat tensor, so that Adam and a copy are one operation.

    At its end are the running means and variances of batch normalisation, if the network has any.
    """

    def __init__(self, design: Design) -> None:
        self._model = design.build()
        self._is_statistic = [
            state.name.startswith("moving_") for state in self._model.non_trainable_variables
        ]
        statistics = list(compress(self._model.non_trainable_variables, self._is_statistic))
        self._variables = [*self._model.trainable_variables, *statistics]
        self._shapes = [variable.shape for variable in self._variables]
        self.n_weights = sum(map(math.prod, self._shapes))
        self.n_seeds = self._is_statistic.count(False)
        self.input_specs = [tf.TensorSpec(stream.shape, stream.dtype) for stream in self._model.inputs]

    def initial_weights(self, rng: np.random.Generator) -> Tensor:
        return flatten([_initial(variable, rng) for variable in self._variables])

    def by_layer(self, weights: Tensor) -> list[Tensor]:
        parts = tf.split(weights, list(map(math.prod, self._shapes)))
        return [tf.reshape(part, shape) for part, shape in zip(parts, self._shapes, strict=True)]

    def call(
        self, layer_weights: list[Tensor], seeds: Tensor, inputs: list[Tensor], *, training: bool
    ) -> tuple[dict[str, Tensor], list[Tensor]]:
        """The outputs, and the new running statistics. Dropout depends on the (n_seeds, 2) `seeds` alone."""
        count = len(self._model.trainable_variables)
        statistics, each_seed = iter(layer_weights[count:]), iter(tf.unstack(seeds))
        state = [next(statistics if is_statistic else each_seed) for is_statistic in self._is_statistic]
        outputs, state = self._model.stateless_call(layer_weights[:count], state, inputs, training=training)
        return outputs, list(compress(state, self._is_statistic))

    def logits(self, weights: Tensor, inputs: Arrays) -> NDArray[np.float32]:
        return np.concatenate([self._logits(weights, chunk).numpy() for chunk in _chunks(inputs)])

    def features(self, weights: Tensor, inputs: Arrays) -> NDArray[np.float32]:
        """What an encoder's last layer reads."""
        return np.concatenate([self._features(weights, chunk).numpy() for chunk in _chunks(inputs)])

    def step_scores(self, weights: Tensor, inputs: Arrays) -> list[NDArray[np.float32]]:
        """(rows, steps) for each stream; an empty list for a network without attention."""
        scores = [
            [step_scores(attention.numpy()) for attention in self._attention(weights, chunk)]
            for chunk in _chunks(inputs)
        ]
        return [np.concatenate(parts) for parts in zip(*scores, strict=True)]

    @cached_property
    def _logits(self) -> Any:
        return self._trace("logits")

    @cached_property
    def _features(self) -> Any:
        return self._trace("features")

    @cached_property
    def _attention(self) -> Any:
        return self._trace("attention")

    def _trace(self, output: str) -> Any:
        """Without XLA, which would take a second to compile for each new number of rows."""

        def forward(weights: Tensor, inputs: list[Tensor]) -> Tensor:
            unused_seeds = tf.zeros((self.n_seeds, 2), tf.int64)
            outputs, _ = self.call(self.by_layer(weights), unused_seeds, inputs, training=False)
            return outputs[output]

        return tf.function(forward, autograph=False).get_concrete_function(
            tf.TensorSpec([self.n_weights]), self.input_specs
        )


@lru_cache(maxsize=6)  # the citrus paper's experiment: four families, and two single streams
def shared_network(design: Design) -> Network:
    return Network(design)


def _chunks(inputs: Arrays) -> list[list[Tensor]]:
    starts = range(0, len(inputs[0]), CHUNK_ROWS)
    return [constants([stream[start : start + CHUNK_ROWS] for stream in inputs]) for start in starts]


def _initial(variable: keras.Variable, rng: np.random.Generator) -> Tensor:
    """As Keras would start it, but from `rng`."""
    *_, layer, name = variable.path.split("/")
    shape, seed = tuple(variable.shape), int(rng.integers(2**31))
    if name == "recurrent_kernel":
        return keras.initializers.Orthogonal(seed=seed)(shape)
    if name != "kernel":
        return variable.value
    # Attention's kernels have an axis of heads, which Glorot's rule would take for a convolution's taps.
    if layer in ("query", "key", "value"):
        shape = (shape[0], shape[1] * shape[2])
    elif layer == "attention_output":
        shape = (shape[0] * shape[1], shape[2])
    return keras.initializers.GlorotUniform(seed=seed)(shape)
