"""A built network with its forward pass traced once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray
from scipy.special import softmax

from ml.attribution import step_scores
from ml.networks.architectures import Architecture

Arrays = Sequence[NDArray[np.float32]]

CHUNK_ROWS = 256  # bounds the memory that the attention maps take


def use_threads(count: int) -> None:
    """Limit TensorFlow's threads. It must be called before the first fit or prediction."""
    tf.config.threading.set_intra_op_parallelism_threads(count)
    tf.config.threading.set_inter_op_parallelism_threads(1)


@dataclass(frozen=True)
class Outputs:
    logits: NDArray[np.float32]
    step_scores: list[NDArray[np.float32]]
    """(rows, steps) for each stream; an empty list for a network without attention."""

    @property
    def probabilities(self) -> NDArray[np.float32]:
        return np.asarray(softmax(self.logits, axis=1))


class Network:
    def __init__(self, architecture: Architecture) -> None:
        self.model = architecture.build()
        self.input_specs = [tf.TensorSpec(stream.shape) for stream in self.model.inputs]
        self._forward = tf.function(
            lambda inputs: self.model(inputs, training=False), autograph=False
        ).get_concrete_function(self.input_specs)

    def run(self, inputs: Arrays) -> Outputs:
        logits, scores = [], []
        for start in range(0, len(inputs[0]), CHUNK_ROWS):
            outputs = self._forward([tf.constant(stream[start : start + CHUNK_ROWS]) for stream in inputs])
            logits.append(outputs["logits"].numpy())
            scores.append([step_scores(attention.numpy()) for attention in outputs["attention"]])
        return Outputs(np.concatenate(logits), [np.concatenate(parts) for parts in zip(*scores, strict=True)])
