import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from devices.instruments import flir
from devices.instruments.files import BadFile
from devices.simulators.files import flir_jpeg, photo_jpeg

SCENE = np.linspace(4, 30, 12 * 16).reshape(12, 16)


def with_setting(data, name, value):
    camera = data.index(b"fruitlab simulator") - flir.MODEL_AT
    changed = bytearray(data)
    struct.pack_into("<f", changed, camera + flir.CALIBRATION_AT[name][0], value)
    return bytes(changed)


def test_real_images_agree_with_flir_tools_to_its_printed_precision(shared_data):
    images = sorted((shared_data / "thermal-flir-vs-flirtools").glob("*.jpg"))
    assert len(images) == 12
    for path in images:
        exported = np.loadtxt(path.with_suffix(".csv"))
        error = np.abs(flir.read_thermogram(path.read_bytes()).celsius - exported)
        assert error[exported > -40].max() < 0.0006, path.name
        assert error.max() < 0.02, path.name


@settings(max_examples=25)
@given(st.floats(-20, 60), st.floats(0, 35), st.floats(0.1, 5), st.booleans())
def test_temperatures_come_back_from_either_encoding(coldest, air_c, distance_m, as_png):
    data = flir_jpeg(SCENE + coldest, air_c=air_c, distance_m=distance_m, as_png=as_png)
    assert flir.read_thermogram(data).celsius == pytest.approx(SCENE + coldest, abs=0.006)


def test_a_window_at_the_scenes_own_temperature_changes_nothing_and_a_warmer_one_is_taken_off():
    def behind_a_window(celsius):
        data = with_setting(flir_jpeg(np.full((4, 4), celsius), air_c=20), "window_transmission", 0.5)
        return flir.read_thermogram(data).celsius[0, 0]

    assert behind_a_window(20) == pytest.approx(20, abs=0.01)
    assert behind_a_window(19) == pytest.approx(18, abs=0.03)


def test_a_file_that_is_cut_anywhere_is_refused():
    data = flir_jpeg(SCENE)
    for size in [*range(3, len(data), 37), len(data) - 1]:
        with pytest.raises(BadFile, match="cut short"):
            flir.read_thermogram(data[:size])


def test_a_plain_jpeg_and_a_senseless_calibration_are_refused_with_their_causes():
    with pytest.raises(BadFile, match="no thermal data"):
        flir.read_thermogram(photo_jpeg(np.zeros((8, 8, 3), np.uint8)))
    with pytest.raises(BadFile, match="gives no temperatures"):
        flir.read_thermogram(with_setting(flir_jpeg(SCENE), "emissivity", 0))
