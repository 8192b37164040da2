import pytest

from tests.support.lab import ok


@pytest.mark.parametrize("code", ["007", "1E5", "A-12", "a/b?c#d", "<b>=1+1", "温州 1"])
def test_a_code_stays_as_typed(study, code):
    assert ok(study.post("fruit", code=code, mass_g=181))["code"] == code
    [listed] = ok(study.api.get(f"{study.url}/fruit"))["items"]
    assert (listed["code"], listed["mass_g"], listed["stage"]) == (code, 181, "registered")
    assert code in study.admin.pages.get(f"/fruit/{listed['id']}").text


def test_a_code_is_taken_once(study):
    study.register("A1")
    reply = study.api.post(f"{study.url}/fruit/bulk", json=[{"code": "A2"}, {"code": "A1"}])
    assert (reply.status_code, reply.json()["errors"][0]["field"]) == (409, "code")
    assert [fruit["code"] for fruit in ok(study.api.get(f"{study.url}/fruit"))["items"]] == ["A1"]


def test_a_refused_form_names_the_field_and_keeps_what_was_typed(study):
    typed = {"code": "A1", "fields.mass_g": "heavy", "fields.diameter_mm": "72,5", "group": "frost"}
    page = study.admin.pages.submit(f"{study.url}/register", "Register", typed)
    assert page.status == 422
    assert page.html.select_one(".invalid .cause").text == "Mass must be a number, not “heavy”."
    assert study.admin.pages.submit(page, "Register", {"fields.mass_g": "12,5"}).messages == "Registered A1."
    fruit = study.fruit("A1")
    assert (fruit["mass_g"], fruit["diameter_mm"], fruit["group"]) == (12.5, 72.5, "frost")


def test_a_finished_fruit_has_its_hours_its_trial_and_its_label(study):
    study.finish("A1", group="frost")
    fruit = study.fruit("A1")
    assert fruit["hold_hours"] == pytest.approx({"frost": 12, "equilibration": 25}, abs=0.01)
    assert (fruit["stage"], fruit["frost_damage"], fruit["deviations"]) == ("done", "damaged", [])
    assert [trial["good"] for trial in fruit["trials"]] == [True]
