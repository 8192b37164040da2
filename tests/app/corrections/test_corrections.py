import pytest

from tests.support.lab import ok


def events(study, code):
    return ok(study.api.get(f"{study.page_of(code)}/events"))


def entry(study, code, kind, step=None):
    seq = next(
        event["seq"] for event in events(study, code) if (event["kind"], event["step"]) == (kind, step)
    )
    return f"{study.page_of(code)}/events/{seq}"


def test_undo_takes_back_a_whole_move_and_erases_nothing(study):
    study.register("A1", "A2", group="frost")
    pages = study.admin.pages
    moved = pages.submit(
        f"{study.url}/fruit", "Move the fruit", {"everything": "true", "move:move": "in frost"}
    )
    assert pages.submit(moved, "Undo").messages == "Undid: Moved 2 fruit into frost."
    assert {study.fruit(code)["stage"] for code in ("A1", "A2")} == {"registered"}
    assert [(event["kind"], event["in_force"]) for event in events(study, "A1")[2:]] == [
        ("entered", False),
        ("voided", True),
    ]
    assert pages.submit(moved, "Undo").status == 409


def test_undoing_an_old_action_needs_a_reason_which_the_trail_keeps(lab, study):
    study.register("A1", group="frost")
    action = ok(study.move("A1", step="frost"))["action"]
    lab.clock.advance(hours=1)
    assert study.api.post(f"/actions/{action}/undo").json()["errors"][0]["field"] == "reason"
    ok(study.api.post(f"/actions/{action}/undo", json={"reason": "It stayed on the trolley"}))
    latest, moved, registered = ok(study.api.get(f"{study.url}/actions?limit=3"))["items"]
    assert (latest["reason"], latest["by"], latest["fruit"]) == (
        "It stayed on the trolley",
        study.admin.name,
        1,
    )
    assert (moved["undoable"], registered["undoable"]) == (True, False)
    assert "It stayed on the trolley" in study.admin.pages.get(f"{study.url}/trail").text


def test_an_undo_that_would_leave_an_end_without_its_start_is_refused(study):
    study.register("A1", group="frost")
    action = ok(study.move("A1", step="frost", hours_ago=12))["action"]
    ok(study.move("A1", step="frost", direction="out"))
    assert study.api.post(f"/actions/{action}/undo", json={"reason": "x"}).status_code == 422


def test_a_corrected_time_changes_the_hours_and_lifts_the_deviation(lab, study):
    study.register("A1", group="frost")
    ok(study.move("A1", step="frost", hours_ago=2))
    ok(study.move("A1", step="equilibration", reason="Unsure of the start"))
    body = {
        "at": lab.clock.ago(hours=12),
        "reason": "From the door log",
        "version": study.fruit("A1")["version"],
    }
    ok(study.api.post(f"{entry(study, 'A1', 'entered', 'frost')}/correction", json=body))
    assert study.fruit("A1")["hold_hours"]["frost"] == pytest.approx(12, abs=0.01)
    assert study.fruit("A1")["deviations"] == []


def test_an_edit_from_a_stale_tab_is_refused_and_keeps_what_was_typed(study):
    study.register("A1", mass_g=180, diameter_mm=70)
    pages, address = study.admin.pages, entry(study, "A1", "registered")
    stale = pages.get(address)
    pages.submit(address, "Save the correction", {"fields.mass_g": "108", "reason": "Digits swapped"})
    refused = pages.submit(stale, "Save the correction", {"fields.diameter_mm": "71", "reason": "Misread"})
    assert (refused.status, "has changed since you opened it" in refused.messages) == (409, True)
    assert refused.typed("Save the correction")["fields.diameter_mm"] == ["71"]
    assert "mass 108 g" in refused.text
    assert (study.fruit("A1")["mass_g"], study.fruit("A1")["diameter_mm"]) == (108, 70)


def test_a_code_can_be_corrected_but_not_to_a_taken_one(study):
    study.register("A1", "A2")
    address, body = f"{entry(study, 'A1', 'registered')}/correction", {"reason": "Typo", "version": 2}
    assert study.api.post(address, json=body | {"code": "A2"}).status_code == 409
    ok(study.api.post(address, json=body | {"code": "A3"}))
    assert study.fruit("A3")["group"] == "control"


def test_two_swapped_fruit_exchange_their_trials_and_labels(study):
    study.finish("A1", group="frost")
    study.finish("A2")
    trials = [study.fruit(code)["trials"][0]["id"] for code in ("A1", "A2")]
    typed = {"other": "A2", "steps": ["weighing", "grasp", "cut"], "reason": "Labels were on the wrong fruit"}
    assert study.admin.pages.submit(study.page_of("A1"), "Swap", typed).status == 200
    first, second = study.fruit("A1"), study.fruit("A2")
    assert (first["frost_damage"], first["group"], second["frost_damage"]) == ("normal", "frost", "damaged")
    assert [fruit["trials"][0]["id"] for fruit in (second, first)] == trials
    assert ok(study.api.get(f"/trials/{trials[0]}"))["fruit"] == "A2"


def test_a_trial_moves_to_the_right_fruit_with_its_squeeze(study):
    study.ready_to_grasp("A1", "A2")
    study.grasp("A1")
    trial = study.fruit("A1")["trials"][0]["id"]
    ok(
        study.api.post(
            f"/trials/{trial}/correction",
            json={"change": "move", "fruit": "A2", "reason": "Scanned the neighbour"},
        )
    )
    assert (study.fruit("A1")["stage"], study.fruit("A2")["stage"]) == ("grasp", "cut")
    study.grasp("A1")
    assert study.fruit("A1")["deviations"] == []


def test_an_excluded_trial_sends_its_fruit_back_to_the_gripper(study):
    study.ready_to_grasp("A1")
    study.grasp("A1")
    ok(
        study.api.post(
            f"/trials/{study.fruit('A1')['trials'][0]['id']}/correction",
            json={"change": "exclude", "reason": "It slipped"},
        )
    )
    assert study.fruit("A1")["stage"] == "grasp"
    assert "has no good grasp" in study.cut("A1").json()["detail"]
