import numpy as np
import pytest

from app.captures.reading import read_file
from devices.simulators.pineapple import VARIETIES, Pineapple
from devices.simulators.tomato import Tomato


def seen(tomato):
    """The red share of its photo, and the light that passes at chlorophyll's band against lycopene's."""
    pixels = read_file(tomato.photo(1), "photo")[0].signal.values
    fruit = pixels[pixels.max(axis=2) > 50]
    spectrum = read_file(tomato.spectrum(1), "spectrum")[0]
    at_520, at_675 = np.interp([520, 675], spectrum.signal.wavelength_nm, spectrum.shown)
    return (fruit[:, 0] > fruit[:, 1]).mean(), np.log(at_675 / at_520)


def nearest_neighbour_accuracy(features, labels):
    distance = np.abs(features[:, None] - features[None]).sum(axis=2) + np.diag([np.inf] * len(labels))
    return (labels[distance.argmin(axis=1)] == labels).mean()


def test_a_tomatos_maturity_needs_both_its_photo_and_its_spectrum():
    tomatoes = [Tomato(seed) for seed in range(60)]
    labels = np.array([tomato.maturity for tomato in tomatoes])
    features = np.array([(*seen(tomato), tomato.haptic(1).max()) for tomato in tomatoes])
    features /= features.std(axis=0)
    assert set(labels) == {"immature", "semi-mature", "mature"}
    assert nearest_neighbour_accuracy(features[:, :2], labels) > 0.95
    assert all(0.4 < nearest_neighbour_accuracy(features[:, [one]], labels) < 0.85 for one in range(3))


def test_a_tomatos_touch_is_the_same_live_and_in_its_file():
    signal = read_file(Tomato(7).haptic_csv(2), "series")[0].signal
    assert (signal.values.shape, signal.times()[-1]) == ((1500, 2), 14.99)
    assert (signal.values == Tomato(7).haptic(2)).all()
    assert (signal.values != Tomato(7).haptic(3)).any()


@pytest.mark.parametrize("storage_c", [5, 25])
def test_a_pineapple_shows_its_storage_in_its_temperature_and_its_variety_in_its_shape(storage_c):
    slenderness = {}
    for variety in VARIETIES:
        celsius = read_file(Pineapple(3, variety, storage_c).thermal(1), "thermal")[0].signal.values[..., 0]
        assert celsius[0, 0] == pytest.approx(Pineapple.room_c, abs=0.2)
        assert 0.5 < (celsius[120, 160] - Pineapple.room_c) / (storage_c - Pineapple.room_c) < 1
        fruit = np.abs(celsius - Pineapple.room_c) > 1
        slenderness[variety] = fruit.any(axis=1).sum() / fruit.any(axis=0).sum()
    assert slenderness["MD2"] < slenderness["Josapine"] < slenderness["Morris"]
