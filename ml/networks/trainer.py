"""Gradient descent with each epoch as one compiled call, on a network that is reused from fit to fit."""

from functools import lru_cache

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from ml.networks.architectures import Architecture, Tensor
from ml.networks.network import Arrays, Network

LEARNING_RATE = 1e-3
BATCH_ROWS = 16

_RANDOM_WEIGHTS = {
    "kernel": keras.initializers.GlorotUniform,
    "recurrent_kernel": keras.initializers.Orthogonal,
}


class Trainer:
    def __init__(self, architecture: Architecture) -> None:
        self.network = Network(architecture)
        self._model = self.network.model
        self._optimiser = keras.optimizers.Adam(LEARNING_RATE)
        self._optimiser.build(self._model.trainable_variables)
        self._pristine = [
            (variable, variable.numpy()) for variable in self._model.variables + self._optimiser.variables
        ]
        self._epoch = tf.function(self._sweep, autograph=False).get_concrete_function(
            self.network.input_specs,
            tf.TensorSpec([None], tf.int32),
            tf.TensorSpec([None, BATCH_ROWS], tf.int32),
        )

    def reset(self, rng: np.random.Generator) -> None:
        """Start afresh: weights, dropout and optimiser then depend on `rng` alone."""
        for variable, pristine in self._pristine:
            seed = int(rng.integers(2**31))
            if variable.name in _RANDOM_WEIGHTS:
                variable.assign(_RANDOM_WEIGHTS[variable.name](seed=seed)(variable.shape))
            elif variable.name == "seed_generator_state":
                variable.assign([seed, 0])
            else:
                variable.assign(pristine)

    def train_epoch(self, inputs: Arrays, targets: NDArray[np.int32], rng: np.random.Generator) -> float:
        """One pass in a random order. Gives the mean loss."""
        # The last batch is padded with -1, so that every step of the loop has the same shape.
        order = np.pad(rng.permutation(len(targets)), (0, -len(targets) % BATCH_ROWS), constant_values=-1)
        batches = tf.constant(order.reshape(-1, BATCH_ROWS), tf.int32)
        total = self._epoch([tf.constant(stream) for stream in inputs], tf.constant(targets), batches)
        return float(total) / len(targets)

    def _sweep(self, inputs: list[Tensor], targets: Tensor, batches: Tensor) -> Tensor:
        def add_batch(total: Tensor, batch: Tensor) -> Tensor:
            rows, real = tf.maximum(batch, 0), tf.cast(batch >= 0, tf.float32)
            return total + self._descend([tf.gather(x, rows) for x in inputs], tf.gather(targets, rows), real)

        return tf.foldl(add_batch, batches, initializer=tf.constant(0.0), parallel_iterations=1)

    def _descend(self, inputs: list[Tensor], targets: Tensor, real: Tensor) -> Tensor:
        with tf.GradientTape() as tape:
            logits = self._model(inputs, training=True)["logits"]
            total = tf.reduce_sum(real * tf.nn.sparse_softmax_cross_entropy_with_logits(targets, logits))
            loss = total / tf.reduce_sum(real)
        weights = self._model.trainable_variables
        self._optimiser.apply(tape.gradient(loss, weights), weights)
        return total


@lru_cache(maxsize=6)  # the paper's experiment: four families, and two single streams
def shared_trainer(architecture: Architecture) -> Trainer:
    """Compiling takes seconds, so a process keeps its trainers. One fit may use each at a time."""
    return Trainer(architecture)
