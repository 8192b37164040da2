"""Replicates, formulas and later values, on the pineapple protocol."""

import csv
import math
from collections import Counter
from io import StringIO

import pytest
from sqlalchemy import update

from app.protocols.models import StoredProtocol
from app.studies.models import Study
from tests.support.lab import ok
from tests.support.study import CitrusStudy

FORCE = {"force_n_bottom": 1.1, "force_n_middle": 1.4, "force_n_top": "2,0"}
BRIX = {"brix_1": 12, "brix_2": 12.5, "brix_3": 13.3}
WET = {"tare_g": 10, "wet_g": 14}
THERMAL, FIRMNESS, SWEETNESS, MOISTURE = range(4, 8)


@pytest.fixture
def study(lab, admin):
    study = CitrusStudy(lab, admin, protocol="pineapple-thermal")
    study.register("P1", "P2", group="5C", variety="MD2")
    return study


def record(study, step, fields, code="P1"):
    return study.post("records", fruit=code, step=step, fields=fields, reason="Only the bench is tried")


def send(study, what, sheet, **options):
    return study.api.post(f"{study.url}/{what}/import", params=options, files={"file": ("sheet", sheet)})


def amend(study, change):
    current = ok(study.api.get(f"{study.url}/protocol"))
    change(current["protocol"])
    body = {"version": current["version"], "protocol": current["protocol"], "reason": "The pilot showed it"}
    return study.api.put(f"{study.url}/protocol", json=body)


def field(step, place, **changes):
    return lambda protocol: protocol["steps"][step]["fields"][place].update(changes)


@pytest.mark.parametrize("protocol", ["tomato-maturity", "pineapple-thermal"])
def test_a_code_and_sizes_are_enough_to_register(lab, admin, protocol):
    study = CitrusStudy(lab, admin, protocol=protocol)
    assert ok(study.post("fruit", code="A1"))["mass_g"] is None
    ok(send(study, "fruit", b"code,mass_g,diameter_mm\nA2,950,110\n"))
    assert (study.fruit("A2")["mass_g"], study.fruit("A2")["diameter_mm"]) == (950, 110)


def test_a_tomato_is_led_to_its_files_and_to_the_gripper_and_not_to_a_snapshot(lab, admin):
    study = CitrusStudy(lab, admin, protocol="tomato-maturity")
    study.register("T1", group=None)
    ok(study.move("T1", step="acclimation", hours_ago=13))
    actions = admin.pages.get(study.page_of("T1")).html.select_one('[aria-label="Actions"]')
    links = [link["href"].removeprefix(study.url) for link in actions.select("a")]
    assert (links, actions.select("details[open]")) == (["/captures", "/grasp?fruit=T1"], [])


def test_each_variety_is_spread_evenly_over_the_groups(lab, admin):
    study = CitrusStudy(lab, admin, protocol="pineapple-thermal")
    fruit = [{"code": f"P{n}", "variety": ["MD2", "Morris", "Josapine"][n % 3]} for n in range(27)]
    ok(study.api.post(f"{study.url}/fruit/bulk", json=fruit))
    ok(study.post("allocations", seed=1))
    items = ok(study.api.get(f"{study.url}/fruit"))["items"]
    assert list(Counter((one["variety"], one["group"]) for one in items).values()) == [3] * 9


def test_a_derived_value_follows_a_correction_and_an_undo_and_cannot_be_typed(study):
    assert "worked out from force_n: give" in record(study, "firmness", FORCE | {"firmness_mpa": 1}).text
    assert "needs a value for puncture force middle" in record(study, "firmness", {"force_n_bottom": 1}).text
    entered = ok(record(study, "firmness", FORCE))
    fruit = study.fruit("P1")
    assert (fruit["force_n"], fruit["firmness_mpa"]) == (1.5, pytest.approx(1.5 / math.pi / 1.75**2))
    change = {"version": fruit["version"], "reason": "Misread", "fields": {"force_n_top": 3.5}}
    corrected = ok(study.api.post(f"/fruit/{fruit['id']}/events/3/correction", json=change))
    assert study.fruit("P1")["force_n"] == 2
    assert ok(study.api.get(f"{study.url}/summary"))["overall"]["spreads"]["force_n"]["mean"] == 2
    for action, expected in ((corrected, 1.5), (entered, None)):
        ok(study.api.post(f"/actions/{action['action']}/undo"))
        assert study.fruit("P1")["force_n"] == expected


def test_a_fruit_is_due_and_unfinished_until_its_dry_mass_is_in(lab, study):
    assert (
        "wet sample must be at least 0.01 g, not -4" in record(study, "moisture", WET | {"tare_g": 18}).text
    )
    assert "before the rest of its moisture" in record(study, "moisture", {"dry_g": 11}).text
    ok(record(study, "moisture", WET))

    def due():
        lots = ok(study.api.get(f"{study.url}/board"))["due"]
        return [(lot["stage"], lot["count"], lot["status"]) for lot in lots]

    assert (study.fruit("P1")["stage"], due()) == ("moisture", [("moisture", 1, "due")])
    lab.clock.advance(hours=24, minutes=1)
    assert due() == [("moisture", 1, "ready")]
    [problem] = record(study, "moisture", {"dry_g": 15}).json()["errors"]
    assert problem["field"] == "dry_g" and "moisture must be at least 0 %, not -25" in problem["message"]
    ok(record(study, "moisture", {"dry_g": 10.5}))
    assert (study.fruit("P1")["stage"], study.fruit("P1")["moisture_pct"], due()) == ("done", 87.5, [])


def test_a_blind_technician_adds_a_later_value_and_is_not_told_the_others(study):
    ok(record(study, "moisture", WET))
    blind, dry = study.member("technician", blind=True), {"fruit": "P1", "step": "moisture"}
    refused = blind.api.post(f"{study.url}/records", json=dry | {"fields": {"dry_g": 15}})
    assert refused.json()["detail"] == "P1 has values that do not fit together; check them."
    ok(blind.api.post(f"{study.url}/records", json=dry | {"fields": {"dry_g": 11}}))
    assert study.fruit("P1")["moisture_pct"] == 75


def test_a_sheet_gives_derived_values_out_and_takes_only_their_inputs_back(study):
    for step, fields in (("firmness", FORCE), ("brix", BRIX), ("moisture", WET)):
        ok(record(study, step, fields))
        for format in ("xlsx", "csv"):
            sheet = study.api.get(f"{study.url}/export", params={"format": format, "step": step}).content
            assert ok(send(study, "records", sheet, step=step))["imported"] == 0
    row = next(csv.DictReader(StringIO(sheet.decode("utf-8-sig"))))
    assert (row["Wet sample (g)"], row["Moisture (%)"]) == ("4", "")
    assert ok(send(study, "records", sheet.replace(b",4,,", b",4,11,"), step="moisture"))["imported"] == 1
    assert study.fruit("P1")["moisture_pct"] == 75
    fruit = study.api.get(f"{study.url}/export", params={"format": "csv"}).content
    assert next(csv.DictReader(StringIO(fruit.decode("utf-8-sig"))))["worked out: Brix (%)"] == "12.6"
    assert ok(send(study, "fruit", fruit))["unchanged"] == 2
    only_the_mean = b"code,Brix 1,Brix 2,Brix 3,Brix\nP1,12,12.5,13.3,12.6\nP2,,,,11\n"
    assert (
        "Cell E3 is worked out, and can't be typed" in send(study, "records", only_the_mean, step="brix").text
    )


def test_an_amendment_works_out_a_new_field_for_every_fruit_and_keeps_old_means(study):
    ok(record(study, "firmness", FORCE))
    ok(record(study, "brix", BRIX))
    ratio = {"key": "ratio", "label": "Ratio", "formula": "brix / force_n"}
    refused = amend(study, lambda protocol: protocol["fields"].append(ratio | {"max": 5}))
    assert "ratio must be at most 5, not 8.4" in refused.text
    ok(amend(study, lambda protocol: protocol["fields"].append(ratio)))
    assert study.fruit("P1")["ratio"] == 8.4
    ok(amend(study, field(SWEETNESS, 0, replicates=["1", "2", "3", "4"])))
    ok(amend(study, lambda protocol: protocol["steps"][FIRMNESS]["fields"].pop()))
    assert study.fruit("P1")["brix"] == 12.6 and "firmness_mpa" not in study.fruit("P1")


def test_an_amendment_cannot_change_what_a_value_means(study):
    ok(record(study, "firmness", FORCE))
    ok(record(study, "moisture", WET))
    for change, cause in (
        (field(FIRMNESS, 1, formula="force_n / 50"), "Firmness has values, so its formula can't change"),
        (field(FIRMNESS, 1, formula=None), "Firmness has values, so its formula can't change"),
        (field(FIRMNESS, 1, unit="kPa"), "Firmness has values, so its unit can't change"),
        (field(FIRMNESS, 0, replicates=["bottom", "top"]), "Puncture force middle has recorded values"),
        (field(MOISTURE, 0, replicates=["1", "2"]), "Empty dish has recorded values, so it can't be worked"),
    ):
        assert cause in amend(study, change).text
    ok(amend(study, field(MOISTURE, 4, formula="100 - 100 * (dry_g - tare_g) / sample_g")))


def test_a_formula_refuses_a_registration(study):
    density = {"key": "density", "label": "Density", "formula": "mass_g / (diameter_mm - 100)"}
    ok(amend(study, lambda protocol: protocol["fields"].append(density)))
    refused = study.post("fruit", code="P3", mass_g=900, diameter_mm=100)
    assert refused.status_code == 422 and "density would need a division by zero" in refused.text


def test_a_protocol_stored_before_formulas_and_files_is_not_changed_by_saving_it(lab, admin):
    def without_them(part):
        if isinstance(part, dict):
            newer = ("formula", "replicates", "after_hours", "files")
            return {key: without_them(value) for key, value in part.items() if key not in newer}
        return [without_them(one) for one in part] if isinstance(part, list) else part

    study, sha256 = CitrusStudy(lab, admin), "0" * 64
    body = without_them(ok(study.api.get(f"{study.url}/protocol"))["protocol"])
    with lab.transaction() as work:
        work.db.add(StoredProtocol(sha256=sha256, body=body))
        work.db.execute(update(Study).where(Study.slug == study.slug).values(protocol_hashes=[sha256]))
    assert ok(amend(study, lambda _: None))["version"] == 1
    assert (
        admin.pages.submit(f"{study.url}/protocol/edit", "Save the protocol").messages
        == "Nothing was changed."
    )
