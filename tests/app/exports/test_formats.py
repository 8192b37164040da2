import gc
import hashlib
import io
import json
import zipfile

import httpx
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from python_calamine import CalamineWorkbook
from scipy.io import loadmat

from app.exports import batches, service
from ml.bundle import Bundle
from tests.support.bundles import frozen, npz, series
from tests.support.jobs import work_off
from tests.support.lab import eventually, ok

ROWS = 6
RNG = np.random.default_rng(0)
MIXED = series(
    ROWS,
    fruit=["007", "=A1", "温州🍊", "B", "B", "C"],
    field_brix=[np.nan, *np.arange(5) / 3],
    **{"field_Acid (%)": ["", "high"] * 3},
    ragged=RNG.integers(-500, 500, (15, 3)).astype(np.int16),
    ragged_offsets=[0, 0, 1, 3, 6, 10, 15],
    ragged_time_s=np.arange(15) / 7,
    ragged_present=[0, 1, 1, 1, 1, 1],
    nir=RNG.random((ROWS, 5, 1)),
    nir_wavelength_nm=np.arange(5) / 3 + 900,
    photo=RNG.integers(0, 256, (ROWS, 4, 5, 3), np.uint8),
    heat=RNG.normal(20, 5, (ROWS, 3, 4, 1)).astype(np.float16),
    meta='{"simulated": true}',
)
STREAMS = ("touch", "ragged", "nir", "photo", "heat")


@pytest.fixture(autouse=True)
def many_batches(monkeypatch):
    monkeypatch.setattr(batches, "_VALUES_AT_A_TIME", 100)


def download(api, dataset, **params):
    reply = api.get(f"/datasets/{dataset['id']}/download", params=params)
    assert reply.status_code == 200, reply.text
    return io.BytesIO(reply.content)


def read_parquet(file):
    table = pd.read_parquet(file)
    signals = {
        name: [
            None if one is None else one.reshape(shape)
            for one, shape in zip(table[name], table[f"{name}_shape"], strict=True)
        ]
        for name in STREAMS
    }
    axes = table.ragged_time_s[2], table.nir_wavelength_nm[0], np.arange(40) / table.touch_rate_hz[0]
    return table.fruit, table.field_brix, signals, axes, table.attrs


def read_mat(file):
    found = loadmat(file)
    signals = {name: [one if one.size else None for one in found[name][:, 0]] for name in STREAMS}
    axes = found["ragged_time_s"][2, 0], found["nir_wavelength_nm"], np.arange(40) / found["touch_rate_hz"]
    assert [one.size for one in found["field_Acid____"][:2, 0]] == [0, 1]
    assert json.loads(found["meta"][0])["renamed"] == {"field_Acid____": "field_Acid (%)"}
    return (
        [one[0] for one in found["fruit"][:, 0]],
        found["field_brix"][:, 0],
        signals,
        axes,
        json.loads(found["meta"][0]),
    )


def read_xlsx(file):
    header, *rows = CalamineWorkbook.from_filelike(file).get_sheet_by_index(0).to_python()
    return pd.DataFrame(rows, columns=header).set_index("fruit")


def read_csv(file):
    archive = zipfile.ZipFile(file)
    sums = dict(line.split("  ")[::-1] for line in archive.read("SHA256SUMS").decode().splitlines())
    assert sums == {name: hashlib.sha256(archive.read(name)).hexdigest() for name in archive.namelist()[:-1]}

    def table(name, **options):
        return pd.read_csv(archive.open(name), **options)

    lines = {name: dict(list(table(f"{name}.csv").groupby("row"))) for name in STREAMS[:3]}
    signals = {
        name: [
            own[row].iloc[:, 2:].to_numpy(MIXED[name].dtype) if row in own else None for row in range(ROWS)
        ]
        for name, own in lines.items()
    }
    signals["photo"] = [np.array(Image.open(archive.open(f"photo/{row:06}.png"))) for row in range(ROWS)]
    signals["heat"] = [
        table(f"heat/{row:06}.csv", header=None).to_numpy("f2")[..., None] for row in range(ROWS)
    ]
    axes = lines["ragged"][2].time_s, lines["nir"][0].wavelength_nm, lines["touch"][0].time_s
    rows = table("rows.csv", dtype={"fruit": str})
    assert rows.fruit[1] == "'=A1"
    return (
        rows.fruit.str.removeprefix("'"),
        rows.field_brix,
        signals,
        axes,
        json.loads(archive.read("metadata.json")),
    )


@pytest.mark.parametrize(
    ("format", "read"), [("parquet", read_parquet), ("mat", read_mat), ("csv", read_csv)]
)
def test_each_format_holds_the_values_of_the_trials(admin, format, read):
    dataset = frozen(admin.api, npz(**MIXED))
    fruit, brix, signals, axes, meta = read(download(admin.api, dataset, format=format))
    assert list(fruit) == MIXED["fruit"]
    np.testing.assert_array_equal(brix, MIXED["field_brix"])
    expected = MIXED | {"ragged": [None, *np.split(MIXED["ragged"], MIXED["ragged_offsets"][2:-1])]}
    for name in STREAMS:
        for own, wanted in zip(signals[name], expected[name], strict=True):
            assert np.shape(own) == np.shape(wanted)
            np.testing.assert_array_equal(own, wanted, err_msg=name)
    for own, wanted in zip(
        axes, (np.arange(1, 3) / 7, MIXED["nir_wavelength_nm"], np.arange(40) / 100), strict=True
    ):
        np.testing.assert_array_equal(np.ravel(own), wanted)
    assert (meta["simulated"], meta["dataset_hash"]) == (True, dataset["content_hash"])


def test_the_npz_has_its_checksum_for_an_etag(admin):
    dataset = frozen(admin.api, npz(**MIXED))
    reply = admin.api.get(address := f"/datasets/{dataset['id']}/download")
    assert (
        reply.headers["etag"].strip('"')
        == hashlib.sha256(reply.content).hexdigest()
        == dataset["bundle_sha256"]
    )
    assert admin.api.get(address, headers={"if-none-match": reply.headers["etag"]}).status_code == 304


@pytest.mark.parametrize("format", ["parquet", "mat", "csv"])
def test_a_download_that_breaks_is_a_transfer_error(admin, monkeypatch, format):
    dataset = frozen(admin.api, npz(**series(40)))

    def breaking(method):
        def broken(*arguments):
            for row, one in enumerate(method(*arguments)):
                if row == 30:
                    raise OSError("The database went away.")
                yield one

        return broken

    for name in ("samples", "signals"):
        monkeypatch.setattr(Bundle, name, breaking(getattr(Bundle, name)))
    with pytest.raises(httpx.RemoteProtocolError):
        download(admin.api, dataset, format=format)


def test_a_run_gives_its_splits_and_its_held_out_predictions(lab, study):
    study.finish(*(f"C{n}" for n in range(5)))
    study.finish(*(f"F{n}" for n in range(5)), group="frost")
    dataset = ok(study.post("datasets"))
    run = ok(study.api.post("/runs", json={"dataset": dataset["id"], "splits": 2}))
    work_off(lab)
    results = ok(study.api.get(f"/runs/{run['id']}/rows"))["items"]
    tested = {one["fruit"]: one for one in results if one["part"] == "test"}

    ready = np.load(download(study.api, dataset, ready=True, run=run["id"]))
    assert (ready["pressure"].shape, ready["vibration"].shape) == ((10, 50, 36), (10, 50, 1))
    in_test = (ready["field_split_1"] == "test") | (ready["field_split_2"] == "test")
    assert set(ready["fruit"][in_test]) == set(tested)

    sheet = read_xlsx(download(study.api, dataset, format="xlsx"))
    predicted = sheet[f"held-out prediction of auto, run {run['id']}"]
    assert predicted[predicted != ""].to_dict() == {code: one["predicted"] for code, one in tested.items()}
    assert sheet.loc["F0", ["group", "label: frost_damage", "simulated"]].tolist() == [
        "frost",
        "damaged",
        "yes",
    ]
    assert sheet.loc["F0", "frost_hours"] == pytest.approx(12, abs=0.01)
    assert (sheet["signal: pressure stiffness"] > 0).all()

    other = frozen(study.api, npz(**series()))
    assert study.api.get(f"/datasets/{other['id']}/download", params={"run": run["id"]}).status_code == 422


def test_no_correction_changes_a_byte_of_a_frozen_dataset(study):
    study.finish("A1", "A2", "A3")
    first = ok(study.post("datasets"))
    formats = ("npz", "parquet", "csv", "mat")
    before = [download(study.api, first, format=one).getvalue() for one in formats]
    fruit = study.fruit("A1")
    change = {"fields": {"frost_damage": "damaged"}, "reason": "Misread.", "version": fruit["version"]}
    ok(study.api.post(f"/fruit/{fruit['id']}/events/{fruit['version']}/correction", json=change))
    exclusion = {"change": "exclude", "reason": "Slipped."}
    ok(study.api.post(f"/trials/{study.fruit('A2')['trials'][0]['id']}/correction", json=exclusion))
    study.finish("A4")
    assert [download(study.api, first, format=one).getvalue() for one in formats] == before
    second = ok(study.post("datasets"))
    changes = {
        name: second["changes"][name]["codes"] for name in ("relabelled", "removed", "added", "other_trials")
    }
    assert changes == {"relabelled": ["A1"], "removed": ["A2"], "added": ["A4"], "other_trials": []}
    text = study.admin.pages.get(f"/datasets/{second['id']}").text
    assert "No good trial: 1 fruit A2" in text and "Another label: 1 fruit A1" in text


def test_no_column_takes_the_place_of_another(admin):
    streams = {
        name: np.full((1, 1, 1), 2**64 - 1, np.uint64)
        for name in ("touch_shape", "simulated", "position", "pressure")
    }
    images = {"dot": np.ones((1, 1, 1, 1), np.float16), "bands": np.ones((1, 2, 2, 7), np.int16)}
    fields = {f"field_{name}": ["mine"] for name in ("rows", "deviations", "simulated")}
    rates = {f"{name}_rate_hz": 10 for name in [*streams, "vibration"]}
    arrays = series(
        1, **streams, **images, **fields, **rates, vibration=np.ones((1, 1, 1)), meta='{"simulated": true}'
    )
    dataset = frozen(admin.api, npz(**arrays))
    row = pd.read_parquet(download(admin.api, dataset, format="parquet")).iloc[0]
    assert (row.touch_shape_2.tolist(), row.touch_shape.tolist(), row.simulated_2) == (
        [40, 2],
        [2**64 - 1],
        True,
    )
    row = read_xlsx(download(admin.api, dataset, format="xlsx")).iloc[0]
    assert row[["rows", "deviations", "simulated", "deviations_2"]].tolist() == [1, "", "yes", "mine"]
    assert np.load(download(admin.api, dataset, ready=True))["pressure"].shape == (1, 50, 1)


def test_a_run_s_splits_are_kept_apart_from_fields_of_their_names(admin):
    dataset = frozen(admin.api, npz(**series(field_split_1=["one"] * 20, field_split_2=["two"] * 20)))
    run = ok(admin.api.post("/runs", json={"dataset": dataset["id"], "splits": 1}))
    ok(admin.api.post(f"/runs/{run['id']}/cancel"))
    arrays = np.load(download(admin.api, dataset, run=run["id"]))
    assert (arrays["field_own_split_1"][0], "field_split_2" in arrays) == ("one", False)
    assert set(arrays["field_split_1"]) == {"train", "val", "test"}


def test_a_download_lets_go_of_its_files_when_the_client_hangs_up(admin, monkeypatch):
    dataset, ended = frozen(admin.api, npz(**series())), []

    def endless(_):
        try:
            while True:
                yield bytes(2**20)
        finally:
            ended.append(True)

    monkeypatch.setattr(service, "_npz", endless)
    gc.disable()
    try:
        with admin.api.stream("GET", f"/datasets/{dataset['id']}/download?ready=true") as reply:
            next(reply.iter_raw())
        eventually(lambda: ended)
    finally:
        gc.enable()
