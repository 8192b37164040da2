"""Our faster layers and trainer against stock Keras."""

import keras
import numpy as np
import pytest
from numpy.testing import assert_allclose

from ml.networks import fast_layers
from ml.networks.architectures import Architecture
from ml.networks.network import flatten, shared_network
from ml.networks.trainer import Trainer


def random_inputs(rows, widths):
    rng = np.random.default_rng(0)
    return [rng.normal(size=(rows, 50, width)).astype(np.float32) for width in widths]


@pytest.mark.parametrize(
    ("family", "widths"), [("transformer", (36, 1, 70)), ("lstm", (3,)), ("rnn", (3,)), ("cnn", (36, 1))]
)
def test_a_network_starts_and_answers_as_in_stock_layers(family, widths):
    architecture, rng = Architecture(family, widths, 3), np.random.default_rng(0)
    stock, network = architecture.build(keras.layers), shared_network(architecture)
    weights = network.initial_weights(rng)
    for ours, theirs in zip(network.by_layer(weights), stock.get_weights(), strict=True):
        assert ours.shape == theirs.shape
        assert np.abs(ours).max() == pytest.approx(np.abs(theirs).max(), rel=0.6)
        if theirs.size > 500:
            assert np.std(ours) == pytest.approx(np.std(theirs), rel=0.1)

    weights += rng.normal(0, 0.05, network.n_weights)  # so that the biases count too
    stock.set_weights(network.by_layer(weights))
    fast = architecture.build()
    fast.set_weights(stock.get_weights())
    inputs = random_inputs(5, widths)
    expected = stock(inputs)
    assert_allclose(network.logits(weights, inputs), expected["logits"], atol=1e-4)
    for ours, theirs in zip(fast(inputs)["attention"], expected["attention"], strict=True):
        assert_allclose(ours, theirs, atol=1e-5)


@pytest.mark.parametrize("family", ["transformer", "cnn"])
def test_without_dropout_the_trainer_descends_as_keras_does(family, monkeypatch):
    monkeypatch.setattr("ml.networks.architectures.DROPOUT", 0.0)
    monkeypatch.setattr("ml.networks.trainer.shared_network", shared_network.__wrapped__)
    architecture = Architecture(family, (3,), 2)
    trainer, rng = Trainer(architecture), np.random.default_rng(0)
    trainer.reset(rng)
    network = architecture.build(keras.layers)
    stock = keras.Model(network.inputs, network.output["logits"])
    stock.set_weights(trainer.network.by_layer(trainer.weights))
    stock.compile("adam", keras.losses.CategoricalCrossentropy(from_logits=True))
    # Under a batch of rows, so that their order is of no account and the padding is.
    inputs, targets = random_inputs(11, (3,)), np.eye(2, dtype=np.float32)[np.arange(11) % 2]
    expected = stock.fit(inputs, targets, epochs=4, verbose=0).history["loss"]
    assert_allclose([trainer.train_epoch(inputs, targets, rng) for _ in expected], expected, rtol=2e-3)
    assert np.abs(trainer.weights - flatten(stock.get_weights())).mean() < 1e-5


def test_dropout_drops_its_share_independently_and_keeps_the_mean():
    dropout, ones = fast_layers.Dropout(0.3, seed=0), np.ones((200, 500), np.float32)
    first, second = (dropout(ones, training=True).numpy() for _ in range(2))
    assert_allclose(np.unique(first), [0, 1 / 0.7])
    assert (first == 0).mean() == pytest.approx(0.3, abs=0.005)
    for neighbour in (second, np.roll(first, 1, axis=0), np.roll(first, 1, axis=1)):
        assert abs(np.corrcoef(first.ravel(), neighbour.ravel())[0, 1]) < 0.015
    assert_allclose(dropout(ones), 1)
