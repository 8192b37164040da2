from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from safetensors.numpy import load_file, save_file

from ml.errors import Untrainable
from ml.fusion.sources import Haptic
from ml.images.weights import weights_of
from ml.model import load
from ml.networks.network import shared_network
from ml.recipe import ModelSpec, Schedule
from ml.signals import Signal
from ml.splits import Split
from ml.training import fit_split

SPLIT = Split(np.arange(48), np.arange(48, 64), np.arange(64, 96))
SKIN, FLESH = np.arange(96) % 2, np.arange(96) // 2 % 2
# Either half alone can tell no more than half of the fruit.
MATURITY = np.array(["immature", "semi-mature", "mature"])[SKIN + FLESH].tolist()
WAVELENGTH_NM = np.linspace(400, 1000, 60)


@pytest.fixture(scope="module")
def tomatoes():
    """The photo shows the skin, the spectrum the flesh, and the touch nothing."""
    rng, photos = np.random.default_rng(0), np.zeros((2, 16, 16, 3), np.uint8)
    photos[:, 4:12, 4:12] = np.array([(110, 170, 60), (225, 60, 40)])[:, None, None]
    band = np.exp(-(((WAVELENGTH_NM - 675) / 40) ** 2))[:, None]
    return [
        {
            "photo": Signal(photos[skin]),
            "nir": Signal(
                0.5 + 0.2 * flesh * band + rng.normal(0, 0.01, (60, 1)), wavelength_nm=WAVELENGTH_NM
            ),
            "touch": Signal(rng.normal(300, 5, (101, 2)), rate_hz=50),
        }
        for skin, flesh in zip(SKIN, FLESH, strict=True)
    ]


@pytest.fixture(scope="module")
def pineapples():
    """Two pictures only, since a backbone takes long over each: tall fruit, and wide ones."""
    tall = np.full((16, 16, 1), 21, np.float32)
    tall[2:14, 5:11] = 8
    return [{"flir": Signal(tall.transpose(1, 0, 2) if wide else tall)} for wide in SKIN]


def train(samples, model, labels=MATURITY, *, epochs=20, fine_tune=False, split=SPLIT, seed=0, **hooks):
    schedule = Schedule(epochs, patience=10, fine_tune=fine_tune)
    return fit_split(samples, labels, split, ModelSpec.parse(model), schedule, seed=seed, **hooks)


def accuracy(fit, labels=MATURITY):
    return (np.array(fit.model.classes)[fit.outputs.argmax(axis=1)] == labels)[SPLIT.test].mean()


def assert_survives_saving(fit, samples):
    assert_allclose(load(fit.model.save()).predict(samples[:4]), fit.outputs[:4], rtol=1e-4, atol=1e-5)


def test_fusion_tells_what_no_modality_can_and_repeats_itself(tomatoes):
    epochs, work = [], []
    fused = train(tomatoes, "tomato_fusion", on_epoch=epochs.append, on_work=work.append)
    assert accuracy(fused) > 0.9
    assert (epochs, work[0]) == (fused.history, "the branch for nir is at epoch 1")
    assert [len(branch.feature_scaling.mean) for branch in fused.model.branches] == [10, 8192, 64]
    assert_array_equal(fused.windows_s, [[0, 2]] * 96)
    assert_array_equal(train(tomatoes, "tomato_fusion").outputs, fused.outputs)
    assert_survives_saving(fused, tomatoes)
    for model in ("spectrum_cnn", "haptic_lstm"):
        alone = train(tomatoes, model)
        assert accuracy(alone) < 0.75
        assert alone.windows_s.any() == (model == "haptic_lstm")
        assert_survives_saving(alone, tomatoes)


def test_a_spectrum_on_another_grid_is_read_if_it_covers_the_range(tomatoes):
    fit = train(tomatoes, "spectrum_cnn")
    signal, finer_nm = tomatoes[2]["nir"], np.linspace(390, 1010, 700)
    finer = Signal(np.interp(finer_nm, WAVELENGTH_NM, signal.values[:, 0])[:, None], wavelength_nm=finer_nm)
    assert_allclose(fit.model.predict([{"nir": finer}]), fit.outputs[[2]], atol=0.02)
    with pytest.raises(Untrainable, match="500 to 1100 nm, which does not cover the model's 400 to 1000"):
        fit.model.predict([{"nir": replace(signal, wavelength_nm=WAVELENGTH_NM + 100)}])
    with pytest.raises(Untrainable, match="too coarse: it has 2 wavelengths"):
        fit.model.predict([{"nir": Signal(signal.values[::59], wavelength_nm=WAVELENGTH_NM[::59])}])


def test_percentages_are_refused_by_a_model_of_shares(tomatoes):
    model, signal = train(tomatoes, "spectrum_cnn").model, tomatoes[2]["nir"]
    assert model.predict([{"nir": replace(signal, values=3 * signal.values)}]).shape[0] == 1
    with pytest.raises(Untrainable, match="times apart"):
        model.predict([{"nir": replace(signal, values=100 * signal.values)}])


def test_the_touch_loses_what_is_above_10_hz():
    time_s = np.arange(101) / 100
    tones = np.sin(2 * np.pi * np.array([2, 20]) * time_s[:, None])
    [steps] = Haptic("touch", 2).read([{"touch": Signal(tones, rate_hz=100)}])
    assert_allclose(np.abs(steps[10:40]).max(axis=0), [1, 0], atol=0.02)


def test_three_backbones_and_the_region_estimate_a_number(pineapples):
    brix = (12.0 + 3 * SKIN).tolist()
    fit = train(pineapples, "pineapple_fusion", brix, epochs=40)
    assert [len(branch.feature_scaling.mean) for branch in fit.model.branches] == [512, 512, 2048, 11]
    assert_allclose(fit.outputs[:, 0], brix, atol=0.3)
    assert_survives_saving(fit, pineapples)
    with pytest.raises(Untrainable, match="row 1 is a photo, not a thermal image"):
        fit.model.predict([{"flir": Signal(np.zeros((4, 4, 3), np.uint8))}])


def test_fine_tuning_starts_from_the_last_block_and_a_model_refuses_other_weights(
    pineapples, monkeypatch, tmp_path
):
    few, labels = pineapples[:6], ["tall", "wide"] * 3
    split = Split(np.arange(2), np.arange(2, 4), np.arange(4, 6))
    fit = train(few, "resnet18", labels, epochs=2, fine_tune=True, split=split)
    branch = fit.model.branches[0]
    network = shared_network(branch.source.encoder((7, 7, 512), 2))
    start = network.initial_weights(np.random.default_rng(0))
    frozen = train(few, "resnet18", labels, epochs=1, split=split).model.branches[0].source.read(few)
    assert_allclose(network.features(start, [branch.source.read(few[:2])]), frozen[:2], atol=5e-3)
    moved = network.by_layer(branch.encoder_weights)[0] - network.by_layer(start)[0]
    assert (moved.shape, 0 < np.abs(moved).max() < 1e-3) == ((3, 3, 512, 512), True)
    assert_survives_saving(fit, few)

    tensors, folder = load_file(weights_of("resnet18").path), tmp_path / "timm/resnet18.a1_in1k"
    folder.mkdir(parents=True)
    save_file(tensors | {"bn1.bias": tensors["bn1.bias"] + 1}, folder / "model.safetensors")
    monkeypatch.setenv("FRUITLAB_WEIGHTS", str(tmp_path))
    with pytest.raises(Untrainable, match="trained with other weights of resnet18"):
        load(fit.model.save()).predict(few)
