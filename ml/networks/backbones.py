"""ResNet18, VGG16 and InceptionV3 up to their last convolution, as functions of timm's weights.

Each is a trunk and a last block, which is the part that fine-tuning trains.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from ml.errors import Untrainable
from ml.images.weights import BACKBONES, Weights, how_to_supply
from ml.networks.fast_layers import Tensor

Convolutions = Mapping[str, tuple[Tensor, Tensor]]
"""Kernel and bias, by timm's name for the layer."""


@dataclass(frozen=True)
class Layers:
    """The convolutions whose names start with `prefix`."""

    convolutions: Convolutions
    prefix: str = ""

    def within(self, name: str) -> "Layers":
        return Layers(self.convolutions, f"{self.prefix}{name}.")

    def linear(self, x: Tensor, name: str, stride: int = 1, *, padded: bool = True) -> Tensor:
        kernel, bias = self.convolutions[self.prefix + name]
        # With a stride, TensorFlow's "SAME" pads one side more than the other, and PyTorch doesn't.
        margins = [[size // 2 * padded] * 2 for size in (0, *kernel.shape[:2], 0)]
        padding = "SAME" if padded and stride == 1 else margins if padded else "VALID"
        return tf.nn.bias_add(tf.nn.conv2d(x, kernel, stride, padding), bias)

    def relu(self, x: Tensor, *names: str, stride: int = 1, padded: bool = True) -> Tensor:
        for name in names:
            x = tf.nn.relu(self.linear(x, name, stride, padded=padded))
        return x


Stage = Callable[[Layers, Tensor], Tensor]


def _residual(block: Layers, x: Tensor, stride: int = 1) -> Tensor:
    shortcut = x if stride == 1 else block.linear(x, "downsample.0", stride)
    return tf.nn.relu(block.linear(block.relu(x, "conv1", stride=stride), "conv2") + shortcut)


def _resnet_trunk(net: Layers, x: Tensor) -> Tensor:
    x = tf.nn.max_pool2d(
        tf.pad(net.relu(x, "conv1", stride=2), [[0, 0], [1, 1], [1, 1], [0, 0]]), 3, 2, "VALID"
    )
    for name in ("1.0", "1.1", "2.0", "2.1", "3.0", "3.1", "4.0"):
        x = _residual(net.within(f"layer{name}"), x, stride=2 if name in ("2.0", "3.0", "4.0") else 1)
    return x


def _vgg_blocks(net: Layers, x: Tensor, blocks: tuple[tuple[int, ...], ...]) -> Tensor:
    for block in blocks:
        x = tf.nn.max_pool2d(net.relu(x, *(f"features.{number}" for number in block)), 2, 2, "VALID")
    return x


def _chain(branch: str, length: int) -> list[str]:
    return [f"branch{branch}_{number}" for number in range(1, length + 1)]


def _mixed(block: Layers, x: Tensor, *branches: Tensor) -> Tensor:
    # PyTorch counts the padding into the mean.
    means = tf.nn.avg_pool2d(tf.pad(x, [[0, 0], [1, 1], [1, 1], [0, 0]]), 3, 1, "VALID")
    return tf.concat([block.relu(x, "branch1x1"), *branches, block.relu(means, "branch_pool")], axis=3)


def _reduced(block: Layers, x: Tensor, *chains: list[str]) -> Tensor:
    branches = [block.relu(block.relu(x, *first), last, stride=2, padded=False) for *first, last in chains]
    return tf.concat([*branches, tf.nn.max_pool2d(x, 3, 2, "VALID")], axis=3)


def _forked(block: Layers, x: Tensor) -> Tensor:
    single, double = block.relu(x, "branch3x3_1"), block.relu(x, *_chain("3x3dbl", 2))
    forks = ((single, "branch3x3_2"), (double, "branch3x3dbl_3"))
    return _mixed(block, x, *(block.relu(stem, name + prong) for stem, name in forks for prong in "ab"))


def _inception_trunk(net: Layers, x: Tensor) -> Tensor:
    x = net.relu(net.relu(x, "Conv2d_1a_3x3", stride=2, padded=False), "Conv2d_2a_3x3", padded=False)
    x = tf.nn.max_pool2d(net.relu(x, "Conv2d_2b_3x3"), 3, 2, "VALID")
    x = tf.nn.max_pool2d(net.relu(x, "Conv2d_3b_1x1", "Conv2d_4a_3x3", padded=False), 3, 2, "VALID")
    for block in (net.within(f"Mixed_5{letter}") for letter in "bcd"):
        x = _mixed(block, x, block.relu(x, *_chain("5x5", 2)), block.relu(x, *_chain("3x3dbl", 3)))
    x = _reduced(net.within("Mixed_6a"), x, ["branch3x3"], _chain("3x3dbl", 3))
    for block in (net.within(f"Mixed_6{letter}") for letter in "bcde"):
        x = _mixed(block, x, block.relu(x, *_chain("7x7", 3)), block.relu(x, *_chain("7x7dbl", 5)))
    x = _reduced(net.within("Mixed_7a"), x, _chain("3x3", 2), _chain("7x7x3", 4))
    return _forked(net.within("Mixed_7b"), x)


@dataclass(frozen=True)
class Plan:
    trunk: Stage
    last_block: Stage
    last_layers: tuple[str, ...]
    """How the names of the last block's convolutions start."""
    norm_epsilon: float = 1e-5


PLANS = {
    "resnet18": Plan(_resnet_trunk, lambda net, x: _residual(net.within("layer4.1"), x), ("layer4.1.",)),
    "vgg16": Plan(
        partial(_vgg_blocks, blocks=((0, 2), (5, 7), (10, 12, 14), (17, 19, 21))),
        partial(_vgg_blocks, blocks=((24, 26, 28),)),
        ("features.24", "features.26", "features.28"),
    ),
    "inception_v3": Plan(
        _inception_trunk, lambda net, x: _forked(net.within("Mixed_7c"), x), ("Mixed_7c.",), 1e-3
    ),
}


@cache
def convolutions(weights: Weights) -> Convolutions:
    """Each with its batch normalisation multiplied in. The classifier, most of VGG16's file, is not read."""
    found = {}
    with safe_open(weights.path, "numpy") as file:
        keys = set(file.keys())
        for layer in sorted(key.removesuffix(".weight") for key in keys if key.endswith(".weight")):
            if (
                layer.startswith(("pre_logits", "Aux"))
                or len(file.get_slice(f"{layer}.weight").get_shape()) != 4
            ):
                continue
            kernel = file.get_tensor(f"{layer}.weight").transpose(2, 3, 1, 0)
            if f"{layer}.bias" in keys:
                bias = file.get_tensor(f"{layer}.bias")
            else:
                norm = layer.replace("conv", "bn").replace("downsample.0", "downsample.1")
                gain, shift, mean, variance = (
                    file.get_tensor(f"{norm}.{part}")
                    for part in ("weight", "bias", "running_mean", "running_var")
                )
                scale = gain / np.sqrt(variance + PLANS[weights.backbone].norm_epsilon)
                kernel, bias = kernel * scale, shift - mean * scale
            found[layer.removesuffix(".conv")] = (tf.constant(kernel), tf.constant(bias))
    return found


def feature_map(
    weights: Weights, picture: NDArray[np.float32], *, trunk_only: bool = False
) -> NDArray[np.float32]:
    """Of one square RGB picture from 0 to 1. In a batch, its rounding would depend on its place there."""
    return np.asarray(_traced(weights, len(picture), trunk_only)(tf.constant(picture)))


@cache
def _traced(weights: Weights, side_px: int, trunk_only: bool) -> Any:
    backbone, plan = BACKBONES[weights.backbone], PLANS[weights.backbone]

    def forward(picture: Tensor) -> Tensor:
        x = plan.trunk(net, ((picture - backbone.mean) / backbone.sd)[None])
        return (x if trunk_only else plan.last_block(net, x))[0]

    try:
        net = Layers(convolutions(weights))
        return tf.function(forward, autograph=False).get_concrete_function(
            tf.TensorSpec([side_px, side_px, 3])
        )
    except (SafetensorError, KeyError, ValueError) as error:
        name = weights.backbone
        raise Untrainable(f"{weights.path} holds no weights of {name}. {how_to_supply(name)}") from error
