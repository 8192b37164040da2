"""No worker runs beside the shared lab, so each test does the fits that it wants."""

import numpy as np
import psycopg
import pytest
from sqlalchemy import text

from app.training import fitting
from app.training.models import Fit, Run
from app.training.outputs import row_results
from app.training.schemas import PAPERS
from tests.support.bundles import frozen, npz, series
from tests.support.jobs import take_jobs, work_off
from tests.support.lab import ok


def start(admin, arrays=None, **recipe):
    dataset = frozen(admin.api, npz(**arrays or series()))
    usual = {"dataset": dataset["id"], "models": ["cnn"], "splits": 1, "max_epochs": 2}
    return admin.api.post("/runs", json=usual | recipe)


def do_fits(lab, admin, run):
    for fit in run["fits"]:
        fitting.run_fit(lab.app.state.lab.engine, fit["id"])
    work_off(lab)
    return ok(admin.api.get(f"/runs/{run['id']}"))


def queued_jobs(lab):
    with lab.transaction() as work:
        return work.db.scalar(text("SELECT count(*) FROM procrastinate_jobs"))


PHOTOS = {"photo": np.ones((20, 2, 2, 3), np.uint8)}
SPECTRA = {"nir": np.ones((20, 3, 1)), "nir_wavelength_nm": [500, 600, 700]}
UNTRAINABLE = {
    "one class": (series(label=["a"] * 20), {}, "single class"),
    "few fruit": (series(4), {}, "Too few fruit"),
    "no batches": (series(), {"hold_out": "batch"}, "has no batch"),
    "unknown model": (series(), {"models": ["forest"]}, "There is no model 'forest'"),
    "unknown stream": (series(), {"models": ["cnn:sound"]}, "has no stream 'sound'"),
    "an image": (series(photo=np.ones((20, 2, 2, 3))), {"models": ["cnn:photo"]}, "is not one"),
    "no images": (series(), {"models": ["vgg16"]}, "vgg16 reads images, and the dataset has none"),
    "nothing to fuse": (series(), {"models": ["tomato_fusion"]}, "would have only time series"),
    "nothing to tune": (series(), {"fine_tune": True}, "None of these models has a backbone"),
    "a lacking row": (
        series(**PHOTOS, photo_present=np.arange(20) > 0),
        {"models": ["vgg16"]},
        "some rows lack",
    ),
    "an untaught class": (series(split=["train", "test"] * 10), {}, "no training rows"),
    "no splits": (series(), {"splits": 0}, "splits"),
}


@pytest.mark.parametrize(("arrays", "recipe", "cause"), UNTRAINABLE.values(), ids=UNTRAINABLE)
def test_what_cannot_be_trained_is_refused_before_it_is_queued(lab, admin, arrays, recipe, cause):
    before = queued_jobs(lab)
    reply = start(admin, arrays, **recipe)
    assert (reply.status_code, cause in reply.json()["detail"]) == (422, True), reply.text
    assert queued_jobs(lab) == before


def test_auto_and_the_citrus_networks_take_a_mixed_dataset_with_gaps(lab, admin):
    arrays = series(**PHOTOS, **SPECTRA, photo_present=np.arange(20) > 0)
    run = ok(start(admin, arrays, models=["auto", "cnn"]))
    take_jobs(lab)
    assert "Some rows lack photo, and only auto" in admin.pages.get(f"/datasets/{run['dataset']}").text


@pytest.mark.parametrize(
    ("arrays", "paper", "offered", "not_offered"),
    [
        (series(**PHOTOS, **SPECTRA), "tomato", "spectrum_cnn", "transformer:photo"),
        (series(**PHOTOS, touch=None, touch_rate_hz=None), "pineapple", "inception_v3", "tomato_fusion"),
    ],
)
def test_the_form_offers_what_suits_the_dataset(lab, admin, arrays, paper, offered, not_offered):
    dataset = frozen(admin.api, npz(**arrays))
    page = admin.pages.get(f"/datasets/{dataset['id']}")
    assert (offered in page.text, not_offered in page.text) == (True, False)
    page = admin.pages.submit(f"/datasets/{dataset['id']}", f"Run the {paper} paper", {"splits": "1"})
    take_jobs(lab)
    assert all(f"{model} 0 of 1" in page.text for model in PAPERS[paper]), page.text


def test_a_run_is_a_job_per_model_and_split_and_scores_only_test_rows(lab, admin):
    before = queued_jobs(lab)
    run = ok(start(admin, models=["transformer:touch", "cnn", "cnn"], splits=2))
    assert (run["status"], queued_jobs(lab) - before) == ("queued", 4 + 1)
    run = do_fits(lab, admin, run)
    assert (run["status"], [one["model"] for one in run["results"]]) == ("done", ["transformer:touch", "cnn"])
    for result in run["results"]:
        confusion = np.array(result["confusion"])
        assert (confusion.sum(), result["accuracy"]["mean"]) == (4, confusion.trace() / 4)
        for path in ("", "/rows/0"):
            page = admin.pages.get(f"/runs/{run['id']}{path}?model={result['model']}")
            assert (page.status, "Fused attribution" in page.text) == (200, result["model"] != "cnn")
    assert admin.api.post(f"/runs/{run['id']}/cancel").status_code == 409


def test_a_dataset_with_its_own_split_uses_only_that(admin):
    run = ok(start(admin, series(split=["train"] * 16 + ["test"] * 4), splits=10))
    assert (run["recipe"]["splits"], len(run["fits"])) == (1, 1)


def test_a_run_cancelled_in_the_queue_is_never_fitted(lab, admin):
    run = ok(start(admin))
    assert admin.pages.submit(f"/runs/{run['id']}", "Cancel").messages == "Cancelled the run."
    run = do_fits(lab, admin, run)
    assert (run["status"], run["fits"][0]["status"], run["fits"][0]["epochs"]) == (
        "cancelled",
        "cancelled",
        0,
    )


def test_cancelling_ends_a_fit_that_is_under_way(lab, admin, monkeypatch):
    run, load = ok(start(admin, max_epochs=5000, patience=5000)), fitting.bundle_of

    def cancel_and_load(*arguments):
        ok(admin.api.post(f"/runs/{run['id']}/cancel"))
        return load(*arguments)

    monkeypatch.setattr(fitting, "bundle_of", cancel_and_load)
    ended = do_fits(lab, admin, run)
    assert (ended["status"], ended["results"]) == ("cancelled", [])


def fail_with(monkeypatch, error):
    def fail(*_):
        raise error

    monkeypatch.setattr(fitting, "bundle_of", fail)


def test_a_failed_fit_shows_its_cause(lab, admin, monkeypatch):
    fail_with(monkeypatch, MemoryError())
    run = do_fits(lab, admin, ok(start(admin)))
    assert (run["status"], run["error"]) == ("failed", "cnn, split 1: MemoryError")
    assert run["error"] in admin.pages.get(f"/runs/{run['id']}").messages


def test_a_fit_that_loses_the_database_is_left_for_another_try(lab, admin, monkeypatch):
    run = ok(start(admin))
    with monkeypatch.context() as outage:
        fail_with(outage, psycopg.OperationalError("the connection is lost"))
        with pytest.raises(psycopg.OperationalError):
            do_fits(lab, admin, run)
    assert do_fits(lab, admin, run)["status"] == "done"


def test_a_fit_that_keeps_killing_its_worker_is_given_up(lab, admin, monkeypatch):
    run = ok(start(admin))
    fail_with(monkeypatch, SystemExit())
    for _ in range(5):
        with pytest.raises(SystemExit):
            do_fits(lab, admin, run)
    assert "Its worker died 5 times" in do_fits(lab, admin, run)["error"]


def test_a_second_worker_on_a_finished_fit_cannot_fail_it(lab, admin, monkeypatch):
    run = ok(start(admin, models=["auto"]))

    def be_overtaken_and_fail(*_):
        monkeypatch.undo()
        do_fits(lab, admin, run)
        raise MemoryError

    monkeypatch.setattr(fitting, "bundle_of", be_overtaken_and_fail)
    ended = do_fits(lab, admin, run)
    assert (ended["status"], ended["error"], ended["best"]) == ("done", None, "auto")


def test_a_second_worker_that_succeeds_clears_the_first_ones_failure(lab, admin, monkeypatch):
    run, load = ok(start(admin, models=["auto"])), fitting.bundle_of

    def let_another_fail(*arguments):
        fail_with(monkeypatch, MemoryError())
        assert do_fits(lab, admin, run)["status"] == "failed"
        return load(*arguments)

    monkeypatch.setattr(fitting, "bundle_of", let_another_fail)
    ended = do_fits(lab, admin, run)
    assert (ended["status"], ended["error"]) == ("done", None)


@pytest.mark.parametrize("label", [["a", "b"] * 10, np.arange(20.0)], ids=["classes", "number"])
def test_answers_that_are_not_numbers_get_no_score(lab, admin, monkeypatch, label):
    train = fitting.train

    def spoil(*arguments):
        split, fit = train(*arguments)
        fit.outputs[:] = np.nan
        return split, fit

    monkeypatch.setattr(fitting, "train", spoil)
    run = do_fits(lab, admin, ok(start(admin, series(label=label), models=["auto"])))
    assert (run["status"], run["results"], "no finite answer" in run["error"]) == ("failed", [], True)


@pytest.mark.parametrize(
    ("label", "classes"),
    [([2, 10] * 10, ["10", "2"]), (["1.0", "007"] * 10, ["007", "1.0"]), ([0.0, 1.0] * 10, [])],
)
def test_only_floats_are_estimated_as_numbers(lab, admin, label, classes):
    run = do_fits(lab, admin, ok(start(admin, series(label=label), models=["auto"])))
    [result] = run["results"]
    assert (result["classes"], result["rmse"] is None) == (classes, bool(classes))
    assert admin.pages.get(f"/runs/{run['id']}").status == 200


def test_a_fit_that_ends_while_its_page_is_made_has_its_results(lab, admin):
    dataset = frozen(admin.api, npz(**series()))
    started = ok(admin.api.post("/runs", json={"dataset": dataset["id"], "splits": 1}))
    with lab.transaction() as work:
        fit = work.db.get_one(Fit, started["fits"][0]["id"])
        work_off(lab)
        assert len(row_results(work.db, work.db.get_one(Run, fit.run_id), "auto")) == 20
