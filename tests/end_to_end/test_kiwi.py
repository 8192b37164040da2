"""A study that fruitlab does not ship is set up in the browser alone, and runs to a dataset."""

import re

import numpy as np
from playwright.sync_api import Expect

from devices.simulators.rig import simulated_station
from tests.support.lab import ok, unique

FRUIT = {"K1": ("control", "none"), "K2": ("low drop", "slight"), "K3": ("high drop", "severe")}
BRUISING = ["none", "slight", "moderate", "severe"]

expect = Expect()
expect.set_options(timeout=60_000)


def press(place, name):
    place.get_by_role("button", name=name, exact=True).click()
    getattr(place, "page", place).wait_for_load_state()


def fill(place, values):
    for label, text in values.items():
        place.get_by_role("textbox", name=re.compile(f"^{re.escape(label)}")).fill(text)


def set_up_the_protocol(tab):
    tab.get_by_role("link", name="Protocol", exact=True).click()
    tab.get_by_role("link", name="Edit the protocol").click()
    press(tab, "Edit Name and description")
    fill(
        tab, {"Name of the protocol": "Kiwi bruising", "Description": "Dropped, stored, grasped and peeled."}
    )
    press(tab, "Edit Groups")
    fill(tab, {"Name": "Impact", "Groups": "control\nlow drop\nhigh drop"})
    for step in ("Storage", "Frost", "Equilibration", "Weighing", "Cut"):
        press(tab, f"Edit {step}")
        press(tab, f"Remove {step}")

    press(tab, "Add a hold")
    fill(tab, {"Name": "Cold store", "Shortest": "47,5", "Longest": "50", "Coldest": "-0,5", "Warmest": "1"})
    press(tab, "Add a hold")
    fill(tab, {"Name": "Shelf", "Shortest": "two"})
    press(tab, "Edit Grasp")
    fill(tab, {"Squeeze time": "0,5"})
    press(tab, "Add a record")
    tab.get_by_role("textbox", name="Name", exact=True).first.fill("Peeling")
    field = tab.get_by_role("group", name="New field")
    field.get_by_role("combobox", name="Type").select_option(label="one class")
    fill(field, {"Name": "Bruising", "Classes": "\n".join(BRUISING)})
    tab.get_by_role("checkbox", name="Destroys the fruit").check()
    field.get_by_role("textbox", name="Name").press("Enter")
    expect(tab.get_by_role("region", name="Peeling")).to_contain_text(
        "Bruising (none, slight, moderate, severe)"
    )
    press(tab, "Edit Target")
    tab.get_by_role("combobox", name="Field to predict").select_option(label="Bruising")

    press(tab, "Save the protocol")
    expect(tab.get_by_role("alert")).to_have_text("Shelf: Shortest (h) must be a number, not “two”.")
    assert tab.evaluate("document.documentElement.scrollWidth") <= tab.viewport_size["width"]
    fill(tab, {"Shortest": "2"})
    press(tab, "Save the protocol")
    expect(tab.get_by_role("status")).to_have_text("Saved as version 2.")


def open_fruit(tab, code):
    tab.get_by_role("searchbox", name="Open a fruit by its code").fill(code)
    tab.keyboard.press("Enter")
    expect(tab.get_by_role("heading", level=1)).to_contain_text(code)


def test_a_kiwi_bruising_study_runs_to_a_dataset(lab, admin, open_tab, tmp_path):
    station = ok(admin.api.post("/stations", json={"name": unique("rig")}))
    person, slug = lab.person("researcher", "technician", "operator"), unique("kiwi")
    tab = open_tab(lab.address, person, viewport={"width": 390, "height": 800}, timezone_id="UTC")
    tab.goto("/studies/new")
    new_study = tab.locator("form").filter(has=tab.get_by_role("button", name="Create the study"))
    fill(new_study, {"Name": "Hayward", "Short name": slug})
    new_study.get_by_role("combobox", name="Protocol").select_option("citrus-frost")
    new_study.get_by_role("checkbox", name="The fruit are simulated").check()
    press(tab, "Create the study")
    set_up_the_protocol(tab)

    tab.goto(f"/studies/{slug}/register")
    one_fruit = tab.locator("form").filter(has=tab.get_by_role("button", name="Register", exact=True))
    for code, (group, _) in FRUIT.items():
        fill(one_fruit, {"Code": code, "Mass": "98,5", "Diameter": "55"})
        one_fruit.get_by_role("combobox", name="Group").select_option(group)
        press(tab, "Register")
        expect(tab.get_by_role("status")).to_contain_text(f"Registered {code}")
    for hold, hours_ago in (("cold store", 51), ("shelf", 3)):
        for code in FRUIT:
            open_fruit(tab, code)
            tab.get_by_role("combobox", name="Move").select_option(label=f"Into {hold}")
            tab.get_by_label("When").filter(visible=True).fill(lab.clock.ago(hours=hours_ago)[:16])
            press(tab, "Move")
            expect(tab.get_by_role("status")).to_contain_text(f"Moved {code} into {hold}")
            tab.goto(f"/studies/{slug}")

    with simulated_station(lab.address, station["token"], tmp_path):
        tab.goto(f"/studies/{slug}/grasp?station={station['id']}")
        for grasped, code in enumerate(FRUIT, 1):
            expect(tab.get_by_text("Ready", exact=True)).to_be_visible()
            fill(tab, {"Fruit in the gripper": code})
            press(tab, "Grasp")
            expect(tab.get_by_role("link", name="See the trial")).to_have_count(grasped)
    assert [grasp["detail"] for grasp in ok(admin.api.get(f"/studies/{slug}/grasps"))["items"]] == [None] * 3
    for code, (_, bruising) in FRUIT.items():
        open_fruit(tab, code)
        tab.get_by_role("radio", name=bruising).check()
        press(tab, "Save the peeling")
        expect(tab.get_by_role("status")).to_contain_text(f"Recorded the peeling of {code}")

    tab.get_by_role("link", name="Datasets and runs").click()
    press(tab, "Freeze")
    tab.goto(f"/studies/{slug}/datasets")
    with tab.expect_download() as download:
        tab.get_by_role("link", name="Download").click()
    with np.load(download.value.path()) as bundle:
        rows = zip(bundle["fruit"], bundle["field_group"], bundle["label"], strict=True)
        assert {code: (group, label) for code, group, label in rows} == FRUIT
        np.testing.assert_allclose(bundle["field_cold_store_hours"], 48, atol=0.1)
        np.testing.assert_allclose(bundle["field_shelf_hours"], 3, atol=0.1)
        assert bundle["pressure"].any()
    study = ok(person.api.get(f"/studies/{slug}"))["protocol"]
    assert study["steps"][-1]["fields"][0]["options"] == BRUISING
    assert [fruit["deviations"] for fruit in ok(person.api.get(f"/studies/{slug}/fruit"))["items"]] == [
        []
    ] * 3
