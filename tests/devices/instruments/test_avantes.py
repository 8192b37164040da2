import numpy as np
import pytest

from devices.instruments.avantes import read_channels
from devices.instruments.files import BadFile


@pytest.fixture
def folder(shared_data):
    return shared_data / "instrument-avantes"


@pytest.mark.parametrize(
    ("name", "saved_at", "mode", "settings"),
    [
        ("feather.RFL8", "2016-10-06 09:40:00", "reflectance", ("1511108U1", 639.257, 3, 0)),
        ("1904090M1_0003.Raw8", "2019-07-06 15:48:00", "scope", ("1904090M1", 50, 20, 0)),
        ("NEW0601.TRM", "2016-06-03 13:07:12", "transmittance", ("0606052U1", 23.16, 5, 12)),
        ("1305084U1.DRK", "2016-03-14 16:39:58", "scope", ("1305084U1", 150, 10, 1)),
    ],
)
def test_settings_and_the_time_of_saving_are_read(folder, name, saved_at, mode, settings):
    first = read_channels((folder / name).read_bytes())[0]
    assert (str(first.saved_at), first.mode) == (saved_at, mode)
    assert (first.serial, first.integration_ms, first.averages, first.smoothing_pixels) == settings


@pytest.mark.parametrize("name", ["feather.RFL8", "1904090M1_0003.Raw8", "NEW0601.TRM", "1305084U1.REF"])
def test_a_file_that_is_cut_anywhere_is_refused(folder, name):
    data = (folder / name).read_bytes()
    # At this size, a transmittance file is as long as one of counts alone.
    a_third = 412 + (len(data) - 412) // 3
    for size in [*range(4, len(data), 211), a_third, len(data) - 1]:
        with pytest.raises(BadFile, match=r"cut short|damaged"):
            read_channels(data[:size])


def test_absorbance_is_shown_as_the_logarithm_of_the_same_counts(folder):
    data = bytearray((folder / "feather.RFL8").read_bytes())
    data[11] = 1
    assert read_channels(bytes(data))[0].shown()[0] == pytest.approx(-np.log10(0.2703016))
