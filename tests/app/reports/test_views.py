"""Runs on fruit that have several views, of a photo, a spectrum and a time series."""

import csv
import io
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from sqlalchemy import select

from app.analyses.models import Analysis
from app.training import outputs, scoring
from app.training.models import Fit
from ml.statistics import proportion_interval
from tests.support.bundles import frozen, npz, series
from tests.support.jobs import work_off
from tests.support.lab import eventually, every, ok

NM = np.linspace(400, 1000, 60)


def views(count, seed=0, **changes):
    """Ripe fruit have a dip at 700 nm. The photo and the touch tell nothing."""
    rng, ripe = np.random.default_rng(seed), np.repeat(np.arange(count) % 2, 3)
    dips = 0.3 * ripe[:, None] * np.exp(-(((NM - 700) / 15) ** 2))
    arrays = {
        "fruit": [f"F{row // 3:02}" for row in range(len(ripe))],
        "label": np.where(ripe, "ripe", "green"),
        "field_position": np.tile([1.0, 2, 3], count),
        "photo": rng.integers(60, 200, (len(ripe), 10, 10, 3), np.uint8),
        "nir": (2 + np.sin(NM / 90) - dips + rng.normal(0, 0.01, dips.shape))[..., None],
        "nir_wavelength_nm": NM,
        "touch": rng.normal(size=(len(ripe), 20, 1)),
        "touch_rate_hz": 20,
    }
    return {key: value for key, value in (arrays | changes).items() if value is not None}


@pytest.fixture(scope="module", autouse=True)
def quick_backbone():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            "ml.images.features.image_features",
            lambda images, **_: np.array([image.mean(axis=(0, 1)) for image in images], np.float32),
        )
        yield


@pytest.fixture(scope="module")
def researcher(shared_lab):
    return shared_lab.person("researcher")


def trained(lab, researcher, arrays, **recipe):
    dataset = frozen(researcher.api, npz(**arrays))
    run = ok(researcher.api.post("/runs", json={"dataset": dataset["id"], "splits": 1} | recipe))
    work_off(lab)
    return f"/runs/{run['id']}"


@pytest.fixture(scope="module")
def run(shared_lab, researcher):
    arrays = views(20, touch_present=np.arange(60) % 7 > 0)
    return trained(shared_lab, researcher, arrays, models=["auto", "auto:nir"])


def table(person, run, name):
    reply = person.api.get(f"{run}/exhibits/{name}").raise_for_status()
    return list(csv.DictReader(io.StringIO(reply.content.decode("utf-8-sig"))))


def test_views_are_pooled_by_their_log_probabilities_or_their_mean():
    rows = [SimpleNamespace(group=None, position=position) for position in "123123"]
    data = SimpleNamespace(
        dataset=SimpleNamespace(classes=True), rows=rows, fruit=list("AAABBB"), labels=list("xxxyyy")
    )
    # Two hesitant views of A are wrong, and the sure one outweighs them.
    first = np.array([0.4, 0.4, 0.99, 0.2, 0.2, 0.6])
    scores = scoring.score_test(data, np.arange(6), np.column_stack([first, 1 - first]), ["x", "y"])
    assert (scores["parts"]["test"]["accuracy"], scores["pooled"]["confusion"]) == (0.5, [[1, 0], [0, 1]])
    assert {name: one["accuracy"] for name, one in scores["positions"].items()} == {
        "1": 0.5,
        "2": 0.5,
        "3": 0.5,
    }
    data.dataset.classes, data.labels = None, [1.0, 2, 3, 10, 10, 10]
    scores = scoring.score_test(data, np.arange(6), np.array([[5.0, 5, 5, 7, 8, 24]]).T, None)
    assert (scores["pooled"]["rows"], scores["pooled"]["rmse"]) == (2, pytest.approx(3))


def test_scores_come_per_view_fruit_and_position_and_intervals_count_fruit(researcher, run):
    result = ok(researcher.api.get(run))["results"][0]
    assert (result["confusion"], result["per_fruit"]["confusion"]) == ([[3, 0], [0, 3]], [[1, 0], [0, 1]])
    assert result["interval"] == result["per_fruit"]["interval"] == pytest.approx(proportion_interval(2, 2))
    assert [(row["Position"], row["Accuracy"]) for row in table(researcher, run, "positions")] == [
        (name, "1") for name in "123"
    ]
    own = [row for row in table(researcher, run, "predictions") if row["Fruit"] == "F01"]
    assert sorted((row["Position"], row["Predicted for the fruit"]) for row in own) == [
        (name, "ripe") for name in "123"
    ]
    for page in (run, f"{run}/report"):
        text = researcher.pages.client.get(page).text
        assert "Scores per fruit" in text and "Confusion matrix of auto per fruit" in text
    assert ok(researcher.api.get(f"/comparison?run={run.split('/')[-1]}"))["header"][-1] == "Per fruit"


def test_attribution_names_the_stream_and_the_band_on_the_pages_and_in_the_downloads(lab, researcher, run):
    researcher.pages.submit(run, "Run the occlusion")
    researcher.pages.submit(f"{run}/rows/7", "Work it out")
    work_off(lab)
    whole, one = (analysis["result"] for analysis in ok(researcher.api.get(f"{run}/analyses"))["items"][1:])
    assert abs(407.5 + 15 * np.mean(whole["over_wavelengths"]["nir"], axis=0).argmax() - 700) < 20
    assert one["over_time"] == {} and list(one["contributions"]) == ["nir", "photo"]
    first = table(researcher, run, "shares")[0]
    assert (first["Stream"], float(first["Share"]) > 0.8) == ("nir", True)
    report = researcher.api.get(f"{run}/report").text
    for name, title in (
        ("wavelengths-nir", "the wavelengths of nir"),
        ("regions-photo", "the regions of photo"),
    ):
        assert all(
            title in text
            for text in (
                researcher.api.get(f"{run}/exhibits/{name}").text,
                report,
                researcher.pages.get(run).text,
            )
        )
    page = researcher.pages.get(f"{run}/rows/7")
    assert [figure["aria-label"] for figure in page.html.select("figure > svg")] == [
        "Nir",
        "Nir occlusion",
        "Photo",
        "Photo occlusion",
    ]
    assert "F02, position 2," in page.html.h1.text and "From all 3 views: green" in page.text


def test_a_model_of_no_time_series_is_not_asked_about_grasps(researcher, run):
    text = researcher.pages.get(f"{run}?model=auto:nir").text
    assert "hides one band of wavelengths at a time" in text and "How short a grasp" not in text
    reply = researcher.api.post(f"{run}/analyses", json={"kind": "lengths", "model": "auto:nir"})
    assert (reply.status_code, "no time series" in reply.json()["detail"]) == (422, True)


def test_another_study_is_scored_per_view_and_per_fruit(lab, researcher, run):
    arrays = views(6, seed=1, touch=None, touch_rate_hz=None)
    arrays["label"][:3] = "ripe"
    other = frozen(researcher.api, npz(**arrays))["id"]
    ok(researcher.api.post(f"{run}/analyses", json={"kind": "transfer", "dataset": other}))
    work_off(lab)
    rows = table(researcher, run, "transfer")
    assert [(row["Rows"], row["Scored as"]) for row in rows] == [("18", "views"), ("6", "fruit")]
    for row in rows:
        assert row["Dataset"].endswith("without touch")
        assert [float(row[key]) for key in ("Accuracy", "95 % from", "to")] == pytest.approx(
            [5 / 6, *proportion_interval(5, 6)]
        )
    assert [list(row.values()) for row in table(researcher, run, f"confusion-on-{other}-fruit")] == [
        ["green", "2", "0"],
        ["ripe", "1", "3"],
    ]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"photo": np.zeros((6, 4, 4, 1))}, "reads photo as a colour photo, and this is a thermal image"),
        ({"nir_wavelength_nm": None, "nir_rate_hz": 5}, "as a spectrum, and this is a time series 1 wide"),
        (
            {"photo": None, "picture": np.zeros((6, 4, 4, 3))},
            "photo, which is missing. It knows no stream picture",
        ),
    ],
)
def test_streams_of_another_kind_are_refused_with_the_cause(researcher, run, changes, cause):
    other = frozen(researcher.api, npz(**views(2, **changes)))["id"]
    reply = researcher.api.post(f"{run}/analyses", json={"kind": "transfer", "dataset": other})
    assert (reply.status_code, cause in reply.json()["detail"]) == (422, True), reply.text


def predicted(lab, researcher, run, **streams):
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(researcher.api.post, f"{run}/predictions", json={"streams": streams})
        eventually(lambda: work_off(lab) or reply.done())
        return reply.result()


def test_a_prediction_takes_spectra_and_images_and_fewer_streams(lab, researcher, run):
    arrays = views(20)
    nir = {"values": arrays["nir"][21].tolist(), "wavelength_nm": NM.tolist()}
    verdict = ok(predicted(lab, researcher, run, nir=nir, photo={"values": arrays["photo"][21].tolist()}))
    stored = every(researcher.api, f"{run}/rows")[21]
    assert verdict["probabilities"]["ripe"] == pytest.approx(stored["probability"], abs=1e-5)
    assert ok(predicted(lab, researcher, run, nir=nir))["probabilities"]["ripe"] > 0.5


@pytest.mark.parametrize(
    ("streams", "cause"),
    [
        ({"photo": {"values": [[[0.5] * 3] * 2] * 2}}, "whole numbers from 0 to 255"),
        ({"photo": {"values": [[[1] * 3] * 2, [[1] * 3]]}}, "rows of one width"),
        ({"photo": {"values": [[1, 2], [3, 4]]}}, "unless each pixel is a list"),
        ({"nir": {"values": [[1], [2]], "wavelength_nm": [900, 500]}}, "a rising wavelength"),
        ({"nir": {"values": [[1], [2]], "wavelength_nm": [500, 900]}}, "does not cover"),
    ],
)
def test_a_malformed_spectrum_or_image_is_refused(lab, researcher, run, streams, cause):
    reply = predicted(lab, researcher, run, **streams)
    assert (reply.status_code, cause in reply.text) == (422, True), reply.text


def test_a_row_loads_only_its_own_splits_arrays_and_older_runs_show_the_same(lab, researcher, monkeypatch):
    run = trained(lab, researcher, series(), splits=3)
    other = frozen(researcher.api, npz(**series(22)))["id"]
    for asked in (
        {"kind": "occlusion"},
        {"kind": "occlusion", "row": 3},
        {"kind": "transfer", "dataset": other},
    ):
        ok(researcher.api.post(f"{run}/analyses", json=asked))
    work_off(lab)
    loaded, unpack = [], outputs.unpack
    monkeypatch.setattr(outputs, "unpack", lambda db, fit: loaded.append(fit.split) or unpack(db, fit))
    row_page = researcher.pages.get(f"{run}/rows/3").text
    assert len(loaded) == 1 and "Touch occlusion" in row_page
    before = [ok(researcher.api.get(f"{run}{part}")) for part in ("", "/rows", "/exhibits")]

    def without(stored, *keys):
        return {key: value for key, value in stored.items() if key not in keys}

    with lab.transaction() as work:
        run_id = int(run.split("/")[-1])
        for fit in work.db.scalars(select(Fit).filter_by(run_id=run_id)):
            parts = {part: without(scores, "fruit") for part, scores in fit.scores["parts"].items()}
            fit.scores = without(fit.scores, "positions", "pooled", "row_parts") | {"parts": parts}
        newer = ("over_wavelengths", "over_regions", "wavelengths_nm", "contributions", "tested", "fruit")
        for analysis in work.db.scalars(select(Analysis).filter_by(run_id=run_id)):
            analysis.result = without(analysis.result, *newer)
    before[2].remove(f"confusion-on-{other}")
    assert [ok(researcher.api.get(f"{run}{part}")) for part in ("", "/rows", "/exhibits")] == before
    assert researcher.pages.get(f"{run}/rows/3").text == row_page
    assert "Deletion test" in researcher.pages.get(run).text
    assert table(researcher, run, "transfer")[0]["Rows"] == "22"


def test_a_runs_rows_are_paged_and_filtered(lab, researcher):
    rows = f"{trained(lab, researcher, series(), splits=2)}/rows"
    whole = ok(researcher.api.get(rows))["items"]
    assert [one["row"] for one in whole] == list(range(20))
    assert every(researcher.api, rows, limit=7) == whole
    tested = [one for one in whole if one["part"] == "test"]
    assert every(researcher.api, rows, part="test", limit=1) == tested != []
    assert every(researcher.api, rows, fruit="F03") == [whole[3]]
    assert every(researcher.api, rows, cursor=19) == []
