from tests.support.lab import ok


def grasp_from_the_form(study, **changes):
    study.station.report()
    console = f"{study.url}/grasp?station={study.station.id}"
    page = study.admin.pages.submit(console, "Grasp")
    order = study.station.claim()["grasp"]
    if "phase" in changes:
        ok(study.station.api.post(f"/grasps/{order['id']}/progress", json=changes))
    else:
        ok(study.station.upload(order, **changes))
    return study.admin.pages.get(str(page.reply.url))


def test_the_form_follows_the_grasp_order_and_moves_on_only_when_the_trial_is_accepted(study):
    study.ready_to_grasp("A1", "A2", "A3")
    ok(study.post("grasp-order", seed=3))
    order = [fruit["code"] for fruit in ok(study.api.get(f"{study.url}/fruit?sort=grasp_order"))["items"]]
    page = grasp_from_the_form(study)
    assert page.typed("Grasp")["fruit"] == order[:1]
    onward = study.admin.pages.get(page.html.find("a", string="Accept, and go on")["href"])
    assert onward.typed("Grasp")["fruit"] == order[1:2]


def test_a_flagged_trial_counts_only_once_it_is_accepted_with_a_reason(study):
    study.ready_to_grasp("A1")
    page = grasp_from_the_form(study, flags={"dead_cells": "Cell 8 is dead."})
    assert (page.html.select_one("#review .message").text, study.fruit("A1")["stage"]) == (
        "Cell 8 is dead.",
        "grasp",
    )
    assert study.admin.pages.submit(page, "Accept anyway").status == 422
    study.admin.pages.submit(page, "Accept anyway", {"reason": "A known cell"})
    assert study.fruit("A1")["stage"] == "cut"


def test_a_repeat_sets_the_first_trial_aside_and_is_a_deviation(study):
    study.ready_to_grasp("A1")
    prepared = study.admin.pages.submit(grasp_from_the_form(study), "Repeat", {"reason": "It rolled"})
    assert study.station.report()["work"] is False
    study.admin.pages.submit(prepared, "Grasp")
    ok(study.station.upload(study.station.claim()["grasp"]))
    fruit = study.fruit("A1")
    assert [trial["good"] for trial in fruit["trials"]] == [False, True]
    assert [(one["message"][:20], one["reason"]) for one in fruit["deviations"]] == [
        ("was squeezed 2 times", "It rolled")
    ]


def test_a_failed_squeeze_is_explained_and_counted(study):
    study.ready_to_grasp("A1", "A2")
    page = grasp_from_the_form(study, phase="failed", detail="The sensor board went silent.")
    assert (page.html.select_one("#review .message").text, page.typed("Grasp")["fruit"]) == (
        "The sensor board went silent.",
        ["A1"],
    )
    assert "squeezed 2 times" in study.request_grasp("A1").json()["detail"]
