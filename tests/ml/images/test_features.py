import subprocess
import sys
from unittest.mock import Mock

import huggingface_hub
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ml.errors import Untrainable
from ml.images import cache, weights
from ml.images.features import image_features
from ml.images.pictures import picture

PHOTO = np.random.default_rng(0).integers(0, 256, (24, 32, 3), np.uint8)
# From timm's `forward_features`, averaged: the number of features, their sum, and the three largest.
TIMM = {
    "resnet18": (512, 40.496, {288: 2.6641, 203: 2.4927, 241: 1.5406}),
    "vgg16": (512, 69.063, {237: 2.3531, 14: 1.8159, 181: 1.6663}),
    "inception_v3": (2048, 523.526, {285: 2.6581, 570: 2.4999, 165: 2.4938}),
}


@pytest.fixture(autouse=True)
def empty_memory(monkeypatch):
    monkeypatch.setattr(cache, "_memory", cache._Memory())


@pytest.mark.parametrize("backbone", TIMM)
def test_a_backbone_gives_timms_numbers(backbone):
    (count, total, largest), [features] = TIMM[backbone], image_features([PHOTO], backbone)
    assert (len(features), features.sum()) == (count, pytest.approx(total, rel=1e-4))
    assert_allclose(features[list(largest)], list(largest.values()), atol=1e-3)


def test_a_photo_gives_the_same_numbers_in_any_company_and_any_encoding():
    alone = image_features([PHOTO])
    forms = [PHOTO[::-1], PHOTO / 255, PHOTO.astype(np.float32), PHOTO.astype(np.uint16) * 257]
    together = image_features(forms)
    assert_array_equal(together[1:], alone.repeat(3, axis=0))
    assert np.abs(together[0] - alone).max() > 0.01


def test_a_thermal_picture_shows_the_pattern_however_the_fruit_was_stored():
    kept = np.zeros((20, 20, 1), np.float32)
    kept[5:15, 5:15] = np.random.default_rng(0).uniform(0.8, 1, (10, 10, 1))
    cold, warm = picture(21 - 16 * kept, 20), picture(21 + 4 * kept, 20)
    assert_allclose(cold, warm, atol=1e-4)
    assert (cold[0].max(), cold[5:15, 5:15].std()) == (0, pytest.approx(1 / 6, abs=0.01))
    assert_array_equal(picture(np.full((4, 4, 1), 21.0), 4), 0.5)


def test_cutting_out_blackens_the_background_but_never_the_whole_photo():
    photo, grey = np.full((10, 10, 3), 30, np.uint8), np.full((10, 10, 1), 200, np.uint8)
    photo[3:7, 3:7] = (255, 51, 51)
    assert_allclose(picture(photo, 10, cut_out=True)[[0, 5], [0, 5]], [[0, 0, 0], [1, 0.2, 0.2]])
    assert_allclose(picture(grey, 10, cut_out=True), 200 / 255)


def test_the_cache_goes_by_content_and_method_and_forgets_the_oldest(monkeypatch):
    worked = []

    def sums(images, method="a"):
        def work(image):
            worked.append(int(image.sum()))
            return np.float32([image.sum()])

        return cache.cached(images, work, "sum", method)[:, 0].tolist()

    monkeypatch.setattr(cache, "MEMORY_BYTES", 3 * 4)
    image = np.ones((1, 2, 1))
    view = np.broadcast_to(image, image.shape)  # read-only, yet it changes with the image
    assert (sums([image, image.copy(), view]), worked) == ([2, 2, 2], [2])
    image += 1
    assert (sums([view]), sums([image], "b"), sums([image / 2]), worked) == ([4], [4], [2], [2, 4, 4])
    sums([image * 2])
    assert (sums([image / 2, image]), worked) == ([2, 4], [2, 4, 4, 8, 4])


def test_weights_on_disk_need_no_hub_and_one_failure_says_how_to_supply_them(monkeypatch):
    fetched = weights.weights_of("resnet18")
    monkeypatch.setattr(huggingface_hub, "get_hf_file_metadata", Mock(side_effect=ConnectionError))
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download := Mock())
    assert weights.weights_of("resnet18") == fetched
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_: None)
    with pytest.raises(Untrainable, match=r"could not be fetched.*FOLDER/timm/resnet18.a1_in1k/model"):
        weights.weights_of("resnet18")
    download.assert_not_called()


def test_a_folder_without_sound_weights_is_named_and_can_be_mended(monkeypatch, tmp_path):
    sound = weights.weights_of("resnet18")
    monkeypatch.setenv("FRUITLAB_WEIGHTS", str(tmp_path))
    with pytest.raises(Untrainable, match=f"weights of resnet18 are not in {tmp_path}"):
        image_features([PHOTO])
    file = tmp_path / "timm/resnet18.a1_in1k/model.safetensors"
    file.parent.mkdir(parents=True)
    file.write_text("<html>Sign in to the proxy</html>")
    with pytest.raises(Untrainable, match="holds no weights of resnet18"):
        image_features([PHOTO])
    file.write_bytes(sound.path.read_bytes())
    assert weights.weights_of("resnet18").sha256 == sound.sha256


def test_importing_features_loads_no_tensorflow():
    code = "import sys, ml.images.features; print('tensorflow' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
