"""Stand-ins for stock Keras layers: the same weights and the same function, in forms that XLA runs faster."""

import math
from functools import partial
from typing import Any

import tensorflow as tf
from keras import layers

Tensor = Any

_GOLDEN_RATIO = 0x9E3779B9  # its fraction in 32 bits, whose multiples spread evenly

# XLA can't compile cuDNN's kernel, which Keras would choose on a GPU.
LSTM = partial(layers.LSTM, use_cudnn=False)


class MultiHeadAttention(layers.MultiHeadAttention):  # type: ignore[misc]
    """Self-attention, with each head's four projections multiplied out into two.

    Every head then reads the input itself as its keys and values, so nothing is transposed.
    """

    def call(
        self, query: Tensor, value: Tensor, key: None = None, return_attention_scores: bool = True
    ) -> Tensor:
        _, steps, width = value.shape
        heads = self.num_heads
        if width > 2 * self.key_dim:  # the products grow with the square of the width
            return super().call(query, value, return_attention_scores=True)
        q, k, v, out = self.query_dense, self.key_dense, self.value_dense, self.output_dense
        # The key's bias adds the same to each score of a row, which softmax ignores.
        key_kernel = k.kernel / math.sqrt(self.key_dim)
        to_probe = tf.reshape(tf.einsum("ahk,bhk->ahb", q.kernel, key_kernel), (width, -1))
        probe_bias = tf.reshape(tf.transpose(tf.reduce_sum(q.bias * key_kernel, axis=2)), [-1])
        to_output = tf.reshape(tf.einsum("ahk,hkb->hab", v.kernel, out.kernel), (-1, width))
        output_bias = out.bias + tf.reduce_sum(v.bias[..., None] * out.kernel, axis=(0, 1))

        probes = tf.reshape(query, (-1, width)) @ to_probe + probe_bias
        scores = tf.matmul(tf.reshape(probes, (-1, steps * heads, width)), value, transpose_b=True)
        weights = tf.nn.softmax(scores)
        attended = tf.reshape(weights @ value, (-1, heads * width)) @ to_output + output_bias
        by_head = tf.transpose(tf.reshape(weights, (-1, steps, heads, steps)), (0, 2, 1, 3))
        return tf.reshape(attended, (-1, steps, width)), by_head


class Conv1D(layers.Conv1D):  # type: ignore[misc]
    """With "same" padding, as one matrix product. XLA's own convolution is ten times slower on a CPU."""

    def convolution_op(self, inputs: Tensor, kernel: Tensor) -> Tensor:
        (taps, width, filters), steps = kernel.shape, inputs.shape[1]
        padded = tf.pad(inputs, [(0, 0), ((taps - 1) // 2, taps // 2), (0, 0)])
        patches = tf.concat([padded[:, tap : tap + steps] for tap in range(taps)], axis=2)
        outputs = tf.reshape(patches, (-1, taps * width)) @ tf.reshape(kernel, (-1, filters))
        return tf.reshape(outputs, (-1, steps, filters))


class MaxPooling1D(layers.MaxPooling1D):  # type: ignore[misc]
    """Over pairs of steps. The stock gradient is a scatter, which is slow and on a GPU not repeatable."""

    def call(self, inputs: Tensor) -> Tensor:
        _, steps, width = inputs.shape
        pairs = tf.reshape(inputs[:, : steps // 2 * 2], (-1, steps // 2, 2 * width))
        return tf.maximum(*tf.split(pairs, 2, axis=2))


class Dropout(layers.Dropout):  # type: ignore[misc]
    """Draws its mask by hashing each element's place, which costs far less than Philox to compile and run."""

    def call(self, inputs: Tensor, training: bool = False) -> Tensor:
        if not training or self.rate == 0:
            return inputs
        seed, count = tf.unstack(tf.cast(self.seed_generator.next(), tf.uint32))
        places = tf.reshape(tf.cast(tf.range(tf.size(inputs)), tf.uint32), tf.shape(inputs))
        draws = _scramble(places * _GOLDEN_RATIO + _scramble(seed + _scramble(count)))
        return inputs * tf.where(draws >= int(self.rate * 2**32), 1 / (1 - self.rate), 0.0)


def _scramble(bits: Tensor) -> Tensor:
    """MurmurHash3's finaliser: each bit of the input flips half of the output's."""
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1)):
        bits = tf.bitwise.bitwise_xor(bits, tf.bitwise.right_shift(bits, shift)) * factor
    return bits
