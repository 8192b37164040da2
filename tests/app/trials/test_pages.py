import numpy as np
import pytest

from tests.support.bundles import npz, send_bundle, series
from tests.support.lab import ok


def test_a_grasp_shows_its_map_its_vibration_and_its_fingers(study):
    study.finish("A1")
    [link] = study.fruit("A1")["trials"]
    page = study.admin.pages.get(f"/trials/{link['id']}")
    shown = {figure["aria-label"] for figure in page.html.main.select("[role=img]")}
    assert shown >= {"The pressure on each cell", "Vibration", "Finger position"}
    assert "Simulated data" in page.reply.text
    trial = ok(study.api.get(f"/trials/{link['id']}"))
    widths = {name: len(stream["values"][0]) for name, stream in trial["streams"].items()}
    assert (trial["fruit"], widths) == ("A1", {"pressure": 36, "vibration": 1, "position": 1})


def test_a_trial_without_its_calibration_shows_the_fingers_in_counts(study):
    study.ready_to_grasp("A1")
    ok(study.request_grasp("A1"))
    ok(study.station.upload(study.station.claim()["grasp"], calibration={"gain": 2}))
    page = study.admin.pages.get(f"/trials/{study.fruit('A1')['trials'][0]['id']}")
    assert "Position (counts)" in page.text


ODD_STREAMS = {
    "one sample": {"pressure": np.ones((2, 1, 36)), "pressure_rate_hz": 1},
    "flat": {"pressure": np.zeros((2, 9, 36), np.uint8), "pressure_rate_hz": 1},
    "no-data marks": {"pressure": np.full((2, 9, 36), np.finfo("f4").min), "pressure_rate_hz": 1},
    "half floats": {"pressure": np.full((2, 9, 36), 60_000, np.float16), "pressure_rate_hz": 1},
    "the largest doubles": {"s": np.array([[[1.7e308], [-1.7e308]]] * 2), "s_rate_hz": 1},
    "the smallest doubles": {"s": np.array([[[0], [5e-324]]] * 2), "s_rate_hz": 1},
    "spectrum": {"nir": np.ones((2, 5, 1)), "nir_wavelength_nm": np.arange(5.0) + 900},
    "image": {"pressure": np.ones((2, 4, 4, 3), np.uint8)},
}


@pytest.mark.parametrize("stream", ODD_STREAMS.values(), ids=ODD_STREAMS)
def test_any_imported_trial_has_a_page_and_its_values(admin, stream):
    slug = ok(send_bundle(admin.api, npz(**series(2, **stream))))["slug"]
    [link] = ok(admin.api.get(f"/studies/{slug}/fruit/F01"))["trials"]
    assert admin.pages.get(f"/trials/{link['id']}").status == 200
    name, values = next(iter(stream.items()))
    assert ok(admin.api.get(f"/trials/{link['id']}"))["streams"][name]["values"] == values[1].tolist()
