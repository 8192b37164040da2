"""Gradient descent with each epoch as one call, compiled once and reused from fit to fit."""

from functools import lru_cache

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from ml.networks.architectures import Design
from ml.networks.fast_layers import Tensor
from ml.networks.network import Arrays, flatten, shared_network


def row_losses(targets: Tensor, logits: Tensor) -> Tensor:
    """The squared error of a number, or the cross-entropy of one-hot classes."""
    if logits.shape[1] == 1:
        return tf.square(logits - targets)[:, 0]
    return -tf.reduce_sum(targets * tf.nn.log_softmax(logits), axis=1)


class Trainer:
    def __init__(self, design: Design) -> None:
        self.network = shared_network(design)
        self._batch_rows = design.batch_rows
        self._weights = keras.Variable(tf.zeros(self.network.n_weights))
        self._optimiser = keras.optimizers.Adam(design.learning_rate)
        self._optimiser.build([self._weights])
        self._pristine = [(variable, variable.numpy()) for variable in self._optimiser.variables]
        # XLA compiles for fixed shapes. Given the step and not the loop, it serves any number of rows.
        self._step = tf.function(self._descend, autograph=False, jit_compile=design.compiled)
        self._epoch = tf.function(self._sweep, autograph=False).get_concrete_function(
            self.network.input_specs,
            tf.TensorSpec([None, design.n_outputs]),
            tf.TensorSpec([None, design.batch_rows], tf.int32),
            tf.TensorSpec([None, self.network.n_seeds, 2], tf.int64),
        )

    @property
    def weights(self) -> Tensor:
        """As they are now: later epochs leave this tensor alone."""
        return tf.convert_to_tensor(self._weights.value)

    def reset(self, rng: np.random.Generator) -> None:
        self._weights.assign(self.network.initial_weights(rng))
        for variable, pristine in self._pristine:
            variable.assign(pristine)

    def train_epoch(self, inputs: Arrays, targets: NDArray[np.float32], rng: np.random.Generator) -> float:
        """One pass in a random order. Gives the mean loss."""
        # Every step of the loop has the same shape, so the last batch is filled up with rows marked as
        # -1 - row. They have no loss, but batch normalisation sees them.
        order = rng.permutation(len(targets))
        filling = -1 - np.resize(order, -len(order) % self._batch_rows)
        batches = np.append(order, filling).reshape(-1, self._batch_rows).astype(np.int32)
        seeds = rng.integers(2**31, size=(len(batches), self.network.n_seeds, 2))
        total = self._epoch(*tf.nest.map_structure(tf.constant, (list(inputs), targets, batches, seeds)))
        return float(total) / len(targets)

    def _sweep(self, inputs: list[Tensor], targets: Tensor, batches: Tensor, seeds: Tensor) -> Tensor:
        def add_batch(total: Tensor, drawn: tuple[Tensor, Tensor]) -> Tensor:
            batch, batch_seeds = drawn
            rows, real = tf.maximum(batch, -1 - batch), tf.cast(batch >= 0, tf.float32)
            batch_inputs = [tf.gather(stream, rows) for stream in inputs]
            return total + self._step(batch_inputs, tf.gather(targets, rows), real, batch_seeds)

        return tf.foldl(add_batch, (batches, seeds), initializer=tf.constant(0.0), parallel_iterations=1)

    def _descend(self, inputs: list[Tensor], targets: Tensor, real: Tensor, seeds: Tensor) -> Tensor:
        layer_weights = self.network.by_layer(self._weights.value)
        with tf.GradientTape() as tape:
            tape.watch(layer_weights)
            outputs, statistics = self.network.call(layer_weights, seeds, inputs, training=True)
            total = tf.reduce_sum(real * row_losses(targets, outputs["logits"]))
            loss = total / tf.reduce_sum(real)
        gradients = tape.gradient(loss, layer_weights, unconnected_gradients="zero")
        self._optimiser.apply([flatten(gradients)], [self._weights])
        if statistics:
            running = flatten(statistics)
            self._weights.assign(tf.concat([self._weights.value[: -running.shape[0]], running], axis=0))
        return total


@lru_cache(maxsize=6)
def shared_trainer(design: Design) -> Trainer:
    """Compiling takes seconds, so a process keeps its trainers. One fit may use each at a time."""
    return Trainer(design)
