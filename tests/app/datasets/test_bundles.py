import io
import json

import numpy as np
import pytest
from sqlalchemy import text

from tests.support.bundles import frozen, npz, send_bundle, series
from tests.support.lab import ok

ROWS = range(20)


def download(api, dataset):
    reply = api.get(f"/datasets/{dataset['id']}/download?format=npz")
    assert reply.status_code == 200
    return reply.content


def arrays_of(content):
    return dict(np.load(io.BytesIO(content)))


def stored_rows(lab):
    with lab.transaction() as work:
        tables = ("study", "fruit", "trial", "blob_part", "protocol", "action")
        return [work.db.scalar(text(f"SELECT count(*) FROM {table}")) for table in tables]


SOUND = {
    "plain": series(),
    "codes stay text": series(fruit=["007", "7", "1E5", "=A1"] * 5, label=["1", "01"] * 10),
    "own split": series(split=["train"] * 14 + ["val"] * 2 + ["test"] * 4),
    "number per row": series(fruit=[f"F{row % 5}" for row in ROWS], label=np.arange(20) / 3),
    "class per row": series(fruit=[f"F{row % 5}" for row in ROWS]),
    "fields": series(
        fruit=[f"F{row % 10}" for row in ROWS],
        field_brix=[np.nan, *np.arange(19) / 3],
        field_Orchard=["", "東"] * 10,
        captured_unix_s=[np.nan, *(1.7e9 + np.arange(19))],
    ),
    "a field called label": series(field_label=["x", "y", "y", "x"] * 5),
    "ragged": series(
        touch=np.arange(210, dtype=np.int16)[:, None],
        touch_rate_hz=None,
        touch_offsets=np.cumsum(np.arange(21)),
        touch_time_s=np.arange(210) / 7,
    ),
    "spectrum and image": series(
        nir=np.ones((20, 5, 1)),
        nir_wavelength_nm=np.arange(5.0) + 900,
        photo=np.ones((20, 4, 4, 3), np.uint8),
    ),
}


@pytest.mark.parametrize("arrays", SOUND.values(), ids=SOUND)
def test_a_bundle_comes_back_as_it_went_in_and_imports_again(admin, arrays):
    dataset = frozen(admin.api, npz(**arrays))
    content = download(admin.api, dataset)
    for key, values in arrays.items():
        np.testing.assert_array_equal(arrays_of(content)[key], values, err_msg=key)
    again = frozen(admin.api, content)
    assert (again["content_hash"], again["simulated"]) == (dataset["content_hash"], False)


@pytest.mark.parametrize("target", ["frost_damage", "group", "grasp_mass_g"])
def test_a_simulated_study_keeps_its_hash_its_mark_and_its_deviations_through_an_import(study, target):
    study.finish("007", group="frost")
    study.register("A2")
    ok(study.move("A2", step="equilibration", hours_ago=23))
    weighed = {"grasp_mass_g": 170, "fruit_temperature_c": 21}
    ok(study.post("records", fruit="A2", step="weighing", fields=weighed, reason="Power cut"))
    study.grasp("A2")
    ok(study.cut("A2"))
    dataset = ok(study.post("datasets", target=target))
    content = download(study.api, dataset)
    assert arrays_of(content)["field_equilibration_hours"] == pytest.approx([25, 23], abs=0.02)

    again = frozen(study.api, content)
    assert (again["content_hash"], again["simulated"]) == (dataset["content_hash"], True)
    assert "Simulated data" in study.admin.pages.get(f"/datasets/{again['id']}").reply.text
    for one in (content, download(study.api, again)):
        meta = json.loads(arrays_of(one)["meta"].item())
        assert (meta["simulated"], meta["deviations"]["A2"][0]["reason"]) == (True, "Power cut")
    strict = ok(study.post("datasets", with_deviations=False))
    assert (strict["number"], strict["rows"], strict["left_out"]) == (2, 1, {"has a deviation": 1})


def test_a_dataset_takes_labelled_fruit_and_never_changes(study):
    study.finish("A1")
    study.ready_to_grasp("A2", "A3")
    study.grasp("A2")
    first = ok(study.post("datasets"))
    content = download(study.api, first)
    assert (first["rows"], first["left_out"]) == (1, {"no label": 1, "no good trial": 1})
    ok(study.cut("A2", "damaged"))
    assert ok(study.post("datasets"))["classes"] == {"normal": 1, "damaged": 1}
    assert download(study.api, first) == content


def test_an_empty_study_has_nothing_to_freeze(study):
    page = study.admin.pages.submit(f"{study.url}/datasets", "Freeze")
    assert (page.status, "the study is empty" in page.messages) == (422, True)


def test_attributes_of_any_name_reach_the_dataset(study):
    attributes = {"Brix/acid": 9.5, "Brix_acid": 1.0, "x" * 70: "long", "x" * 71: "longer", "note": ""}
    study.register("A1", attributes=attributes)
    study.grasp("A1", reason="Skipping ahead")
    ok(study.cut("A1"))
    dataset = ok(study.post("datasets"))
    content = download(study.api, dataset)
    assert {key: values[0] for key, values in arrays_of(content).items() if key.startswith("field_")} == {
        "field_Brix_acid": 1.0,
        "field_Brix_acid_2": 9.5,
        "field_" + "x" * 64: "long",
        "field_" + "x" * 62 + "_2": "longer",
        "field_group": "control",
        "field_station": study.station.name,
    }
    assert frozen(study.api, content)["content_hash"] == dataset["content_hash"]


def with_last_value(value):
    touch = np.zeros((20, 40_000, 2), np.float32)
    touch[-1, -1, -1] = value
    return series(touch=touch)


MALFORMED = {
    "empty": ("file", lambda: b""),
    "not a zip": ("file", lambda: b"fruit,label\n"),
    "cut short": ("file", lambda: npz(**series())[:-200]),
    "no label": ("label", lambda: npz(**series(label=None))),
    "objects": ("label", lambda: npz(**series(label=np.array([{}] * 20)))),
    "no rate": ("touch", lambda: npz(**series(touch_rate_hz=None))),
    "NaN in the last row": ("touch", lambda: npz(**with_last_value(np.nan))),
    "two splits": ("split", lambda: npz(**series(fruit=["A"] * 20, split=["train", "test"] * 10))),
    "NUL": ("fruit", lambda: npz(**series(fruit=["a\0b"] * 20))),
    "surrogate": ("field_a", lambda: npz(**series(field_a=["\ud83c"] * 20))),
    "line break": ("fruit.0", lambda: npz(**series(fruit=[f"a\n{row}" for row in ROWS]))),
    "two splits, but for a space": (
        "split",
        lambda: npz(**series(2, fruit=["A", "A "], split=["train", "test"])),
    ),
    "milliseconds": ("captured_unix_s", lambda: npz(**series(captured_unix_s=[1.7e12] * 20))),
    "odd mark": ("simulated", lambda: npz(**series(meta='{"simulated": "partly"}'))),
    "too many classes": ("label", lambda: npz(**series(1001, label=list(range(1001))))),
}


@pytest.mark.parametrize(("field", "make"), MALFORMED.values(), ids=MALFORMED)
def test_a_malformed_bundle_is_refused_by_its_key_and_stores_nothing(lab, admin, field, make):
    before = stored_rows(lab)
    reply = send_bundle(admin.api, make())
    assert (reply.status_code, reply.json()["errors"][0]["field"]) == (422, field)
    assert stored_rows(lab) == before


def test_a_taken_slug_is_refused(study):
    assert send_bundle(study.api, npz(**series()), study.slug).status_code == 409
