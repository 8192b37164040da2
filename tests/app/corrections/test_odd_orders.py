"""Corrections, swaps and undoing, in orders that nobody plans."""

import random

import pytest

from tests.support.lab import ok


def undo(study, action, **body):
    return study.api.post(f"/actions/{action}/undo", json=body)


def correct(study, which, seq, **body):
    body |= {"reason": "Misread", "version": study.fruit(which)["version"]}
    return study.api.post(f"{study.page_of(which)}/events/{seq}/correction", json=body)


def swap(study, code, other, *steps):
    body = {"other": other, "steps": steps, "reason": "Mixed up", "version": study.fruit(code)["version"]}
    return study.api.post(f"{study.page_of(code)}/swap", json=body)


def reasons(study, code):
    return [deviation["reason"] for deviation in study.fruit(code)["deviations"]]


def test_a_code_does_not_come_back_once_another_fruit_has_it(study):
    study.register("A1")
    action = ok(correct(study, "A1", 1, code="A2"))["action"]
    study.register("A1")
    refused = undo(study, action)
    assert (refused.status_code, refused.json()["detail"]) == (
        409,
        "This study already has a fruit called A1.",
    )


def test_a_fruit_does_not_go_back_to_a_slot_that_is_taken(study):
    study.register("A1", "A2")
    ok(study.post("placements", fruit=["A1"], onto="T1"))
    action = ok(study.post("placements", fruit=["A1"], onto="T2"))["action"]
    newcomer = ok(study.post("placements", fruit=["A2", "a2"], onto="T1"))["action"]
    assert "slot 1 of tray T1, where A2 now lies" in undo(study, action).json()["detail"]
    ok(undo(study, newcomer))
    ok(undo(study, action))
    assert (study.fruit("A1")["tray"], study.fruit("A2")["tray"]) == ("T1", None)


def test_corrections_of_one_entry_are_undone_from_the_last(study):
    study.register("A1", mass_g=180, diameter_mm=70)
    first = ok(correct(study, "A1", 1, fields={"mass_g": 108}))["action"]
    second = ok(correct(study, "A1", 1, fields={"diameter_mm": None}))["action"]
    assert study.fruit("A1")["diameter_mm"] is None
    assert "Undo the later change first" in undo(study, first).json()["detail"]
    ok(undo(study, second))
    ok(undo(study, first))
    assert (study.fruit("A1")["mass_g"], study.fruit("A1")["diameter_mm"]) == (180, 70)


def test_undoing_a_swap_never_leaves_one_entry_with_two_fruit(study):
    study.register("A1", "A2", "A3")
    ok(study.post("records", fruit="A1", step="registered", fields={"mass_g": 180}))
    first = ok(swap(study, "A1", "A2", "registered"))["action"]
    second = ok(swap(study, "A2", "A3", "registered"))["action"]
    assert undo(study, first).status_code == 409
    ok(undo(study, second))
    ok(undo(study, first))
    assert [study.fruit(code)["mass_g"] for code in ("A1", "A2", "A3")] == [180, None, None]


def test_a_hold_that_ended_as_the_next_began_can_be_swapped(lab, study):
    study.register("A1", group="frost")
    study.register("A2")
    start, end = lab.clock.ago(hours=13), lab.clock.ago(hours=1)
    ok(study.move("A1", step="frost", at=start))
    ok(study.move("A1", step="frost", direction="out", at=end))
    ok(study.move("A1", "A2", step="equilibration", at=end))
    ok(swap(study, "A1", "A2", "frost"))
    assert list(study.fruit("A2")["hold_hours"]) == ["frost"]
    assert [study.fruit(code)["deviations"][0]["key"] for code in ("A1", "A2")] == [
        "skipped:frost",
        "wrong_group:frost",
    ]


def test_a_reason_comes_back_with_its_entry_and_serves_no_other(study):
    study.register("A1", group="frost")
    ok(study.move("A1", step="frost", hours_ago=2))
    action = ok(study.move("A1", step="frost", direction="out", reason="Power cut"))["action"]
    ok(undo(study, ok(undo(study, action))["action"]))
    ok(study.post("notes", fruit=["A1"], reason="Looks fine"))
    assert reasons(study, "A1") == ["Power cut"]
    ok(undo(study, action))
    assert study.move("A1", step="frost", direction="out").json()["errors"][0]["field"] == "reason"
    ok(study.move("A1", step="frost", direction="out", reason="Door left open"))
    assert reasons(study, "A1") == ["Door left open"]


def test_a_settled_label_can_be_corrected_but_not_cleared(study):
    study.finish("A1")
    second = {"fruit": "A1", "step": "cut", "fields": {"frost_damage": "damaged"}, "second_reading": True}
    ok(study.member("technician").api.post(f"{study.url}/records", json=second))
    ok(study.post("settlements", fruit="A1", label="normal", reason="On the photo"))
    seq = study.fruit("A1")["version"]
    assert correct(study, "A1", seq, fields={"frost_damage": None}).status_code == 422
    assert correct(study, "A1", seq, fields={"frost_damage": None, "severity": "none"}).status_code == 422
    ok(correct(study, "A1", seq, fields={"frost_damage": "damaged"}))
    assert study.fruit("A1")["frost_damage"] == "damaged"


def test_a_corrected_attribute_stays_a_number_or_text(study):
    study.register("A1", attributes={"brix": 11.5, "plot_name": "007"})
    typed = {"attribute.0": "12,5", "attribute.1": "008", "reason": "Misread"}
    study.admin.pages.submit(f"{study.page_of('A1')}/events/1", "Save the correction", typed)
    assert study.fruit("A1")["attributes"] == {"brix": 12.5, "plot_name": "008"}


def test_a_swapped_entry_is_still_judged_by_the_version_it_was_made_under(study):
    study.finish("A1", group="frost")
    study.finish("A2")
    protocol = ok(study.api.get(f"{study.url}/protocol"))["protocol"]
    protocol["steps"][-1]["fields"][-1]["required"] = True
    ok(
        study.api.put(
            f"{study.url}/protocol", json={"version": 1, "protocol": protocol, "reason": "Severity"}
        )
    )
    ok(swap(study, "A1", "A2", "weighing", "grasp", "cut"))
    assert [study.fruit(code)["frost_damage"] for code in ("A1", "A2")] == ["normal", "damaged"]


@pytest.mark.parametrize(("step", "field"), [("registered", "mass_g"), ("weighing", "grasp_mass_g")])
@pytest.mark.parametrize("seed", range(4))
def test_no_order_of_swaps_and_undoing_loses_or_doubles_an_entry(study, step, field, seed):
    draw, codes, actions = random.Random(seed), ["A1", "A2", "A3"], []
    study.register(*codes)
    for code, mass_g in zip(codes, (170, 180, 190), strict=True):
        fields = {field: mass_g} | ({"fruit_temperature_c": 22} if step == "weighing" else {})
        ok(study.post("records", fruit=code, step=step, fields=fields, reason="Weighed early"))
    for _ in range(30):
        if actions and draw.random() < 0.8:
            reply = undo(study, draw.choice(actions[-4:]), reason="Wrong after all")
        else:
            reply = swap(study, *draw.sample(codes, 2), step)
        assert reply.is_success or reply.status_code in (409, 422)
        actions += [reply.json()["action"]] if reply.is_success else []
        assert {study.fruit(code)[field] for code in codes} == {170, 180, 190}


def test_swaps_that_were_undone_are_redone_in_their_own_order(study):
    study.register("A1", "A2", "A3")
    ok(study.post("records", fruit="A1", step="registered", fields={"mass_g": 180}))
    swaps = [ok(swap(study, *pair, "registered"))["action"] for pair in (("A1", "A2"), ("A2", "A3"))]
    second, first = (ok(undo(study, action))["action"] for action in reversed(swaps))
    assert undo(study, second).status_code == 409
    ok(undo(study, first))
    ok(undo(study, second))
    assert [study.fruit(code)["mass_g"] for code in ("A1", "A2", "A3")] == [None, None, 180]


def test_a_place_is_cleared_only_by_emptying_it(study):
    study.register("A1", group="control")
    ok(study.move("A1", step="storage", place="Shelf 2", at=study.lab.clock.ago(hours=2)))
    ok(correct(study, "A1", 3, place=None, at=study.lab.clock.ago(hours=1)))
    assert study.fruit("A1")["place"] == "Shelf 2"
    typed = {"place": "", "reason": "Not known"}
    study.admin.pages.submit(f"{study.page_of('A1')}/events/3", "Save the correction", typed)
    assert study.fruit("A1")["place"] is None
