import csv
import io
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

from app.training import fitting
from ml.errors import Untrainable
from tests.support.bundles import frozen
from tests.support.jobs import work_off
from tests.support.lab import every, ok
from tests.support.simulated import grasp_bundle


def trained(lab, person, content, **recipe):
    dataset = frozen(person.api, content)
    run = ok(person.api.post("/runs", json={"dataset": dataset["id"], "splits": 2, "max_epochs": 3} | recipe))
    work_off(lab)
    return ok(person.api.get(f"/runs/{run['id']}"))


def table(person, run, name, **query):
    reply = person.api.get(f"/runs/{run['id']}/exhibits/{name}", params=query).raise_for_status()
    return list(csv.reader(io.StringIO(reply.content.decode("utf-8-sig"))))


@pytest.fixture(scope="module")
def researcher(shared_lab):
    return shared_lab.person("researcher")


@pytest.fixture(scope="module")
def run(shared_lab, researcher):
    return trained(
        shared_lab, researcher, grasp_bundle(40, hold_s=1), models=["auto", "transformer"], splits=3
    )


def test_a_clean_study_gets_intervals_baselines_and_no_alarm(researcher, run):
    assert (run["status"], run["error"]) == ("done", None)
    best, other = sorted(run["results"], key=lambda result: result["model"] != run["best"])
    assert best["interval"][0] < best["accuracy"]["mean"] <= best["interval"][1] <= 1
    assert other["against_best"]["difference"] == pytest.approx(
        other["accuracy"]["mean"] - best["accuracy"]["mean"]
    )
    assert [baseline["name"] for baseline in run["baselines"]] == ["Majority class", "Group alone"]
    assert {(one["name"], one["tripped"]) for one in run["confounds"]} >= {("grasp order", False)}
    assert "Confounded" not in researcher.pages.get(f"/runs/{run['id']}").text
    groups = table(researcher, run, "groups")[1:]
    assert ([row[0] for row in groups], sum(int(row[1]) for row in groups)) == (["control", "frost"], 3 * 4)


def test_fruit_that_were_grasped_class_by_class_are_called_confounded(lab, researcher):
    labels = ["=1+1"] * 20 + ["normal"] * 20
    run = trained(
        lab,
        researcher,
        grasp_bundle(40, hold_s=1, label=labels, captured_unix_s=[1.7e9 + 60 * n for n in range(40)]),
    )
    assert "the label can be told from grasp order" in researcher.pages.get(f"/runs/{run['id']}").messages
    assert table(researcher, run, "confusion")[0] == ["Label", "'=1+1", "normal"]


def test_every_exhibit_downloads_and_is_in_the_report(researcher, run):
    names = ok(researcher.api.get(f"/runs/{run['id']}/exhibits?model=transformer"))
    assert {"scores", "parts", "loss", "confusion", "attribution-fused", "peaks", "predictions"} <= set(names)
    report = researcher.api.get(f"/runs/{run['id']}/report").text
    for name in names:
        reply = researcher.api.get(f"/runs/{run['id']}/exhibits/{name}?model=transformer")
        assert "-simulated." in reply.headers["content-disposition"]
        if "svg" in reply.headers["content-type"]:
            title = ElementTree.fromstring(reply.text).find("{*}text").text
            assert title.endswith("on simulated fruit") and title.split(",")[0].split(" (")[0] in report
    assert [row[:2] for row in table(researcher, run, "parts")[1::2]] == [
        [part, "damaged"] for part in ("training", "validation", "test")
    ]


def test_a_figure_saves_as_png(lab, researcher, run, open_tab):
    tab = open_tab(lab.address, researcher)
    tab.goto(f"/runs/{run['id']}?model=transformer")
    with tab.expect_download() as download:
        tab.locator("[data-png][href*=attribution-fused]").click()
    image = Image.open(download.value.path())
    assert (image.format, image.size, len(image.getcolors(10**6)) > 100) == ("PNG", (2160, 1320), True)


def test_a_repeat_gives_the_same_numbers_and_the_comparison_says_so(lab, researcher, run):
    again = ok(researcher.api.post(f"/runs/{run['id']}/repeat"))["id"]
    work_off(lab)
    for model in ("auto", "transformer"):
        first, second = (
            every(researcher.api, f"/runs/{one}/rows?model={model}") for one in (run["id"], again)
        )
        assert first == second
    rows = ok(researcher.api.get(f"/comparison?run={run['id']}&run={again}"))["rows"]
    assert [row[-2:] for row in rows if row[:3:2] == [f"Run {again}", run["best"]]] == [[0, 1]]
    assert f"Run {again}" in researcher.pages.get(f"/comparison?run={run['id']}&run={again}").text


def test_occlusion_lengths_and_another_study_are_a_click_each(lab, researcher, run):
    other = frozen(researcher.api, grasp_bundle(12, hold_s=1, first_seed=500))
    address = f"/runs/{run['id']}"
    for button, typed in (
        ("Run the occlusion", {}),
        ("Try shorter grasps", {}),
        ("Test", {"dataset": other["id"]}),
    ):
        assert researcher.pages.submit(address, button, typed).status == 200
    researcher.pages.submit(f"{address}/rows/3", "Work it out")
    assert work_off(lab) == 4
    assert [
        (one["status"], one["error"]) for one in ok(researcher.api.get(f"{address}/analyses"))["items"]
    ] == [("done", None)] * 5
    page = researcher.pages.get(address).text
    assert all(
        title in page
        for title in ("Deletion test", "over the cells of pressure", "against the grasp's length")
    )
    assert table(researcher, run, "transfer")[1][1] == "12"
    assert "Pressure occlusion" in researcher.pages.get(f"{address}/rows/3").text


def test_a_model_is_not_tested_on_what_it_cannot_know(researcher, run):
    strange = frozen(researcher.api, grasp_bundle(2, hold_s=1, label=["bruised", "normal"]))
    for dataset, cause in ((run["dataset"], "same study"), (strange["id"], "never seen the class bruised")):
        reply = researcher.api.post(
            f"/runs/{run['id']}/analyses", json={"kind": "transfer", "dataset": dataset}
        )
        assert (reply.status_code, cause in reply.json()["detail"]) == (422, True)


def test_a_number_is_a_target_and_whole_batches_can_be_held_out(lab, researcher):
    brix = (10 + 3 * (np.arange(40) % 2) + np.random.default_rng(0).normal(0, 0.2, 40)).tolist()
    batches = [f"B{n // 8}" for n in range(40)]
    content = grasp_bundle(40, hold_s=1, label=brix, fields={"batch": batches})
    run = trained(lab, researcher, content, hold_out="batch", splits=1, models=["auto", "cnn"])
    tested = [row for row in every(researcher.api, f"/runs/{run['id']}/rows") if row["part"] == "test"]
    assert (len({batches[row["row"]] for row in tested}), len(tested)) == (1, 8)
    rmse = np.sqrt(np.mean([(row["label"] - row["predicted"]) ** 2 for row in tested]))
    assert (run["results"][0]["rmse"]["mean"], run["results"][0]["accuracy"]) == (pytest.approx(rmse), None)
    assert "RPD" in researcher.pages.get(f"/runs/{run['id']}").text
    assert researcher.pages.get(f"/runs/{run['id']}/rows/0").status == 200


def test_a_model_that_diverged_on_one_split_is_never_the_best(lab, researcher, monkeypatch):
    train = fitting.train

    def diverge_once(data, samples, run, model, number, *reports):
        if (model, number) == ("auto", 2):
            raise Untrainable("Training diverged.")
        return train(data, samples, run, model, number, *reports)

    monkeypatch.setattr(fitting, "train", diverge_once)
    run = trained(lab, researcher, grasp_bundle(20, hold_s=1), models=["auto", "auto:position"])
    assert (run["status"], run["best"], run["error"]) == (
        "failed",
        "auto:position",
        "auto, split 2: Training diverged.",
    )
