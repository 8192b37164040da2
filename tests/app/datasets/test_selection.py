import io

import numpy as np
import pytest

from tests.support.bundles import frozen, npz, send_bundle, series
from tests.support.jobs import work_off
from tests.support.lab import ok


def taken(api, dataset):
    return np.load(io.BytesIO(api.get(f"/datasets/{dataset['id']}/download").content))


def test_a_dataset_is_selected_by_group_label_batch_and_quality(study):
    study.finish("C1", "C2")
    study.finish("F1", group="frost")
    ok(study.post("assignments", fruit=["C2"], batch="B2"))
    study.ready_to_grasp("C3")
    ok(study.request_grasp("C3"))
    ok(study.station.upload(study.station.claim()["grasp"], flags={"off_centre": "It lay at the edge."}))
    ok(study.cut("C3", reason="No time for another grasp."))
    for wanted, codes, cause in (
        ({"groups": ["frost"]}, ["F1"], "of another group"),
        ({"labels": ["normal"]}, ["C1", "C2"], "of another label"),
        ({"batches": ["B2"]}, ["C2"], "of another batch"),
    ):
        dataset = ok(study.post("datasets", **wanted))
        assert (list(taken(study.api, dataset)["fruit"]), cause in dataset["left_out"]) == (codes, True)
    exclusion = {"change": "exclude", "reason": "Slipped."}
    ok(study.api.post(f"/trials/{study.fruit('C1')['trials'][0]['id']}/correction", json=exclusion))
    arrays = taken(study.api, ok(study.post("datasets", with_flagged=True)))
    assert dict(zip(arrays["fruit"], arrays["field_flags"], strict=True)) == {
        "C2": "",
        "F1": "",
        "C3": "off_centre",
    }
    misspelt = study.post("datasets", groups=["control", "Frots"])
    assert (misspelt.status_code, "“Frots”" in misspelt.json()["detail"]) == (422, True)
    page = study.admin.pages.submit(
        f"{study.url}/datasets", "Freeze", {"groups": ["control"], "batches": "B2\r\n"}
    )
    assert "1 row" in page.text and "Only batches B2" in page.text


def imported(api, seed, **changes):
    touch = np.random.default_rng(seed).normal(size=(20, 40, 2))
    return ok(send_bundle(api, npz(**series(touch=touch, **changes))))["slug"]


def test_a_dataset_of_two_studies_is_only_for_members_of_both(lab, admin):
    host, other = imported(admin.api, 1), imported(admin.api, 2)
    dataset = ok(admin.api.post(f"/studies/{host}/datasets", json={"other_studies": [other]}))
    arrays = taken(admin.api, dataset)
    assert (arrays["fruit"][[0, 20]].tolist(), arrays["field_study"][20]) == (
        [f"{host}/F00", f"{other}/F00"],
        other,
    )
    assert (
        frozen(admin.api, admin.api.get(f"/datasets/{dataset['id']}/download").content)["content_hash"]
        == dataset["content_hash"]
    )
    run = ok(admin.api.post("/runs", json={"dataset": dataset["id"], "splits": 1}))
    work_off(lab)
    person = lab.person("researcher")
    ok(admin.api.post(f"/studies/{host}/members", json={"name": person.name}))
    paths = [f"/datasets/{dataset['id']}", f"/datasets/{dataset['id']}/download", f"/runs/{run['id']}/rows"]
    assert person.api.post(f"/studies/{host}/datasets", json={"other_studies": [other]}).status_code == 404
    for blind, status in ((None, 404), (True, 403), (False, 200)):
        if blind is not None:
            ok(admin.api.post(f"/studies/{other}/members", json={"name": person.name, "blind": blind}))
        assert {person.api.get(path).status_code for path in paths} == {status}
        for what in ("datasets", "runs"):
            assert len(ok(person.api.get(f"/studies/{host}/{what}"))["items"]) == (status == 200)
    assert person.pages.get(f"/runs/{run['id']}/rows/25").status == 200


@pytest.mark.parametrize(
    ("seed", "changes", "cause"),
    [
        (1, {}, "very same signals"),
        (2, {"meta": '{"simulated": true}'}, "Simulated"),
        (2, {"label": np.arange(20.0)}, "another type"),
    ],
)
def test_studies_that_do_not_go_together_are_refused(admin, seed, changes, cause):
    host, other = imported(admin.api, 1), imported(admin.api, seed, **changes)
    assert (
        cause in admin.api.post(f"/studies/{host}/datasets", json={"other_studies": [other]}).json()["detail"]
    )


def test_long_codes_stay_apart_in_a_dataset_of_two_studies(admin):
    codes = [f"{'F' * 62}{row:02}" for row in range(20)]
    host, other = (imported(admin.api, seed, fruit=codes) for seed in (1, 2))
    dataset = ok(admin.api.post(f"/studies/{host}/datasets", json={"other_studies": [other]}))
    assert len(set(taken(admin.api, dataset)["fruit"])) == 40


def test_gathered_data_is_selected_by_its_own_columns(admin):
    slug = imported(
        admin.api, 1, field_group=[*"xxyy"] * 5, field_batch=[1, 2] * 10, field_position=["top"] * 20
    )
    wanted = {"groups": ["y"], "batches": ["2"], "whole_rows": True}
    dataset = ok(admin.api.post(f"/studies/{slug}/datasets", json=wanted))
    assert list(taken(admin.api, dataset)["fruit"]) == ["F03", "F07", "F11", "F15", "F19"]


def test_a_fruit_s_own_group_comes_before_one_that_its_trial_was_sent_with(study):
    study.ready_to_grasp("C1")
    streams = {"pressure": {"values": np.arange(360).reshape(10, 36).tolist(), "rate_hz": 100}}
    fields = {"group": "frost", "rig": "old"}
    ok(study.api.post(f"{study.url}/trials", json={"fruit": "C1", "streams": streams, "fields": fields}))
    ok(study.cut("C1"))
    arrays = taken(study.api, ok(study.post("datasets")))
    assert (arrays["field_group"][0], arrays["field_rig"][0]) == ("control", "old")
