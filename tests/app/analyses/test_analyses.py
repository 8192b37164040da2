import numpy as np

from app.training import fitting
from tests.support.bundles import frozen, npz, series
from tests.support.jobs import work_off
from tests.support.lab import ok


def start(admin, dataset, **recipe):
    run = ok(admin.api.post("/runs", json={"dataset": dataset["id"], "splits": 1} | recipe))
    return f"/runs/{run['id']}", run["fits"]


def test_a_model_with_splits_to_come_is_marked_and_not_analysed(lab, admin):
    address, fits = start(admin, frozen(admin.api, npz(**series())), splits=2)
    fitting.run_fit(lab.app.state.lab.engine, fits[0]["id"])
    assert admin.api.post(f"{address}/analyses", json={"kind": "occlusion"}).status_code == 409
    for table in (f"{address}/exhibits/scores", f"/comparison?run={address.split('/')[-1]}"):
        assert "auto (1 of 2 splits)" in admin.api.get(table).text
    work_off(lab)
    assert "of 2 splits" not in admin.api.get(f"{address}/exhibits/scores").text


def test_cancelling_ends_the_queued_analyses_but_not_the_confound_check(lab, admin):
    address, fits = start(admin, frozen(admin.api, npz(**series())), models=["auto", "auto:touch"])
    fitting.run_fit(lab.app.state.lab.engine, fits[0]["id"])
    ok(admin.api.post(f"{address}/analyses", json={"kind": "lengths"}))
    ok(admin.api.post(f"{address}/cancel"))
    work_off(lab)
    assert [(one["kind"], one["error"]) for one in ok(admin.api.get(f"{address}/analyses"))["items"]] == [
        ("evidence", None),
        ("lengths", "It was cancelled with the run."),
    ]
    assert ok(admin.api.post(f"{address}/analyses", json={"kind": "lengths"}))["status"] == "queued"
    work_off(lab)


def test_recordings_too_short_to_cut_leave_the_page_whole(lab, admin):
    touch = np.random.default_rng(0).normal(size=(20, 3, 2))
    address, _ = start(admin, frozen(admin.api, npz(**series(touch=touch))))
    work_off(lab)
    ok(admin.api.post(f"{address}/analyses", json={"kind": "lengths"}))
    work_off(lab)
    assert "too few frames" in admin.pages.get(address).text


def test_a_copy_of_the_training_data_is_no_other_study(lab, admin):
    dataset = frozen(admin.api, npz(**series()))
    address, _ = start(admin, dataset)
    work_off(lab)
    copy = frozen(admin.api, admin.api.get(f"/datasets/{dataset['id']}/download").content)
    reply = admin.api.post(f"{address}/analyses", json={"kind": "transfer", "dataset": copy["id"]})
    assert (reply.status_code, "a copy" in reply.json()["detail"]) == (422, True)


def test_the_target_is_no_baseline_for_itself_and_a_baseline_is_named_for_what_it_had(lab, admin):
    sizes = np.linspace(50, 70, 20)
    columns = {"field_mass_g": 2 * sizes, "field_diameter_mm": sizes, "field_Temperature": sizes / 3}
    slug = frozen(admin.api, npz(**series(**columns)))["study"]
    address, _ = start(admin, ok(admin.api.post(f"/studies/{slug}/datasets", json={"target": "mass_g"})))
    work_off(lab)
    run = ok(admin.api.get(address))
    assert [one["name"] for one in run["baselines"]] == [
        "The mean",
        "Diameter alone",
        "Conditions at capture alone",
    ]
    assert [(one["name"], one["tripped"]) for one in run["confounds"]] == [("Temperature", True)]


def test_a_transfer_is_shown_only_to_those_who_may_see_both_studies(lab, admin):
    dataset = frozen(admin.api, npz(**series()))
    address, _ = start(admin, dataset)
    work_off(lab)
    other = frozen(admin.api, npz(**series(22)))
    ok(admin.api.post(f"{address}/analyses", json={"kind": "transfer", "dataset": other["id"]}))
    work_off(lab)
    viewer = lab.person("viewer")
    ok(admin.api.post(f"/studies/{dataset['study']}/members", json={"name": viewer.name}))
    for path in (address, f"{address}/report"):
        assert other["study"] in admin.pages.client.get(path).text
        assert other["study"] not in viewer.pages.client.get(path).text
    assert [one["kind"] for one in ok(viewer.api.get(f"{address}/analyses"))["items"]] == ["evidence"]
