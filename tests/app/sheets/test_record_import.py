from datetime import timedelta

from tests.support.lab import ok

HEADINGS = "code;Weight (kg);Temperature (°F);time\n"


def equilibrated(study, *codes):
    study.register(*codes)
    ok(study.move(*codes, step="equilibration", hours_ago=27))


def test_a_worksheet_is_entered_afterwards_at_its_own_times(lab, study, send):
    equilibrated(study, "A1", "A2")
    sheet = f"{HEADINGS}a1;0,18;71,6;{lab.clock.ago(hours=2)}\nA2;;;\n"
    assert [ok(send(study, sheet, "records", step="weighing"))["imported"] for _ in range(2)] == [1, 0]
    fruit = study.fruit("A1")
    assert (fruit["grasp_mass_g"], fruit["fruit_temperature_c"]) == (180, 22)
    assert round(fruit["hold_hours"]["equilibration"], 1) == 25
    assert study.fruit("A2")["stage"] == "equilibration"
    exported = study.api.get(f"{study.url}/export", params={"step": "weighing"}).content
    assert ok(send(study, exported, "records", step="weighing"))["unchanged"] == 1


def test_each_bad_row_is_named_and_nothing_is_saved(lab, study, send):
    equilibrated(study, "A1", "A2", "A3", "A4", "A5")
    rows = ["A1;0,2;70;", "B9;0,2;70;", "A2;0,2;;", "A3;0,2;70;2026-01-05"]
    rows += [f"A4;0,2;70;{lab.clock.ago(hours=-2)}", f"A5;0,2;70;{lab.clock.ago(hours=30)}"]
    errors = send(study, HEADINGS + "\n".join(rows), "records", step="weighing").json()["errors"]
    assert [(error["row"], error["field"]) for error in errors] == [
        *[(3, "code"), (4, "Temperature (°F)"), (5, "time"), (6, "time"), (7, "time")]
    ]
    assert study.fruit("A1")["stage"] == "equilibration"


def test_one_reason_covers_the_deviations(study):
    study.register("A1", "A2")
    pages, cells = study.admin.pages, "code\tfrost damage\tremark\nA1\tNormal\tsoft\nA2\tdamaged\t\n"
    preview = pages.submit(f"{study.url}/import?step=cut", "Preview", {"cells": cells})
    assert "A1, A2 each skipped equilibration" in preview.messages
    again = pages.submit(preview, "Import")
    assert again.status == 422
    assert pages.submit(again, "Import", {"reason": "Pilot"}).messages == "Recorded the cut of 2 fruit."
    assert {deviation["reason"] for deviation in study.fruit("A2")["deviations"]} == {"Pilot"}
    events = ok(study.api.get(f"/fruit/{study.fruit('A1')['id']}/events"))
    assert events[-1]["data"]["attributes"] == {"remark": "soft"}


def test_excels_own_dates_and_times_are_read(lab, study, send, workbook):
    equilibrated(study, "A1", "A2")
    at = (lab.clock() - timedelta(hours=2)).replace(tzinfo=None)
    for sheet in (
        [["code", "weight", "temp", "time"], ["A1", 180, 22, at]],
        [["code", "weight", "temp", "time", "date"], ["A2", 180, 22, f"{at:%H:%M}", at.date()]],
    ):
        ok(send(study, workbook(sheet), "records", step="weighing"))
        assert round(study.fruit(sheet[1][0])["hold_hours"]["equilibration"], 1) == 25
