import numpy as np
import pytest

from ml.images import regions

ROWS, COLUMNS = np.indices((120, 160))
OVAL = ((ROWS - 60) / 50) ** 2 + ((COLUMNS - 80) / 30) ** 2 < 1


@pytest.mark.parametrize("fruit_c", [5, 28])
def test_the_region_is_the_fruit_whether_it_is_colder_or_warmer_than_the_room(fruit_c):
    celsius = np.where(OVAL, fruit_c, 22) + np.random.default_rng(0).normal(0, 0.1, OVAL.shape)
    assert (regions.thermal_region(celsius) == OVAL).all()
    found = regions.region_features(celsius, OVAL)
    expected = {
        "mean_c": fruit_c,
        "contrast_c": fruit_c - 22,
        "area_px": np.pi * 50 * 30,
        "major_axis_px": 100,
        "minor_axis_px": 60,
        "eccentricity": 0.8,
        "perimeter_px": 255.3,
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=0.04)


def test_an_even_picture_has_finite_features():
    celsius = np.full((4, 4), 20.0)
    found = regions.region_features(celsius, regions.thermal_region(celsius))
    assert (found["mean_c"], found["area_px"], found["contrast_c"]) == (20, 16, 0)
    assert (regions.thermal_region(np.float32(20 + 1e-4 * OVAL)) == OVAL).all()


@pytest.mark.parametrize("background", [10, 250])
def test_a_half_red_fruit_is_half_red_on_a_dark_or_a_light_background(background):
    skin = np.where((ROWS < 60)[..., None], [200, 40, 30], [90, 160, 50])
    rgb = np.where(OVAL[..., None], skin, background).astype(np.uint8)
    assert (regions.photo_mask(rgb) == OVAL).all()
    assert regions.red_share(rgb, OVAL) == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize(
    ("white", "dtype"),
    [
        (1, float),
        (1, np.float16),
        (255, float),
        (255, int),
        (255, np.uint16),
        (4095, np.uint16),
        (65535, np.uint16),
    ],
)
def test_a_photo_is_the_same_on_any_scale(white, dtype):
    rgb = np.array([[[255, 51, 0]]], np.uint8)
    assert (regions.as_rgb((rgb / 255 * white).astype(dtype)) == rgb).all()


@pytest.mark.parametrize("white", [1, 255])
def test_a_photo_that_overshoots_its_white_keeps_its_brightness(white):
    assert regions.as_rgb(white * np.array([[[1.03, 0.2, -0.01]]])).tolist() == [[[255, 51, 0]]]
