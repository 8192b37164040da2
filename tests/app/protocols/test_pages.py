import pytest

from app.protocols.shipped import shipped
from tests.support.lab import ok
from tests.support.study import CitrusStudy
from tests.support.visitor import Shown

SAVE = "Save the protocol"


def press(study, page, button=None, typed=()):
    """Without a button, it saves. `typed` is by input name, less the leading `protocol.`."""
    page = page or study.admin.pages.get(f"{study.url}/protocol/edit")
    values = {name if name == "reason" else f"protocol.{name}": text for name, text in dict(typed).items()}
    if button is None:
        return study.admin.pages.submit(page, SAVE, values)
    assert page.html.select(f'button[value="{button}"]'), f"no button {button}"
    data = page.typed(SAVE) | values | {"button": button}
    return Shown(study.admin.pages.client.post(f"{study.url}/protocol/edit", data=data))


def saved(study):
    return ok(study.api.get(f"{study.url}/protocol"))["protocol"]


def cause_beside(page, name):
    field = page.html.select_one(f'[name="protocol.{name}"]').find_parent(class_="field")
    assert not field.find_parent(hidden=True), "the input is folded away"
    return field.select_one(".cause").text


@pytest.mark.parametrize("shipped", shipped())
def test_the_editor_gives_a_shipped_protocol_back_unchanged(lab, admin, shipped):
    assert press(CitrusStudy(lab, admin, protocol=shipped), None).messages == "Nothing was changed."


def test_a_new_hold_gets_a_key_and_a_renamed_one_keeps_its_own(study):
    page = press(study, None, "hold protocol.steps", {"steps.1.label": "Freezing"})
    typed = {"steps.3.label": "Séchage <b>", "steps.3.min_hours": "1,5", "steps.3.only_for": "frost"}
    page = press(study, page, "up protocol.steps.3", typed)
    assert len(saved(study)["steps"]) == 6
    page = press(study, page)
    assert page.messages == "Saved as version 2." and "Added the step Séchage <b>." in page.text
    _, frost, drying, *_ = saved(study)["steps"]
    assert (frost["key"], frost["label"]) == ("frost", "Freezing")
    assert (drying["key"], drying["min_hours"], drying["only_for"]) == ("sechage_b", 1.5, ["frost"])


def test_the_target_stays_with_its_field_when_rows_move(study):
    page = press(study, None, "add protocol.steps.5.fields")
    typed = {
        "steps.5.fields.3.label": "Juice",
        "steps.5.fields.3.unit": "%",
        "target": "protocol.steps.5.fields.3",
    }
    page = press(study, page, "up protocol.steps.5.fields.3", typed)
    press(study, press(study, page, "remove protocol.steps.0"))
    assert saved(study)["target"] == "juice_pct"


def test_removing_the_target_asks_for_another(study):
    page = press(study, press(study, None, "remove protocol.steps.5.fields.0"))
    assert page.messages == cause_beside(page, "target") == "Choose the field to predict."


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("name", " ", "Name of the protocol is needed."),
        ("steps.1.min_hours", "long", "Frost: Shortest (h) must be a number, not “long”."),
        ("steps.1.min_hours", "13", "Frost has a range that starts above its end."),
        ("steps.1.temperature_c.1", "", "Frost: Warmest (°C) is needed."),
        ("steps.2.label", "frost", "The name “frost” is already taken."),
        ("steps.4.grasp.force_n", "500", "Grasp: Nominal force (N) must be at most 235."),
        ("steps.4.positions", "1,5", "Grasp: Positions on the fruit must be a whole number."),
        ("steps.5.fields.0.options", "", "Frost damage needs classes to choose from."),
        ("fields.0.label", "", "New field: Name is needed."),
        ("factors.0.levels", "frost", "Treatment: Groups needs at least 2."),
        ("factors.0.levels", "frost\r\n" + "x" * 65, "Treatment: Groups takes at most 64 characters."),
        (
            "factors.0.levels",
            "frost\r\na/b",
            "A group's name can't hold a slash, which joins crossed groups.",
        ),
    ],
)
def test_a_fault_is_shown_beside_its_input_and_all_that_was_typed_is_kept(study, name, text, cause):
    editor = press(study, None, "show protocol.steps.0")
    page = press(study, editor, typed={name: text, "description": "Kept", "reason": "Also kept"})
    assert (page.status, page.messages, cause_beside(page, name)) == (422, cause, cause)
    expected = {f"protocol.{name}": [text], "protocol.description": ["Kept"], "reason": ["Also kept"]}
    assert page.typed(SAVE) == editor.typed(SAVE) | expected


def test_renaming_a_group_does_not_open_its_step_to_every_fruit(study):
    page = press(study, press(study, None, "show protocol.target", {"factors.0.levels": "control\nfrozen"}))
    assert cause_beside(page, "steps.1.only_for") == "Frost is for the group “frost”, which does not exist."


def test_a_key_that_spells_a_unit_follows_it_until_a_value_is_recorded(study):
    press(study, None, typed={"fields.0.unit": "kg"})
    assert saved(study)["fields"][0]["key"] == "mass_kg"
    study.register("A1", mass_kg=1.2)
    page = press(study, None, typed={"fields.0.unit": "g", "reason": "Grams"})
    assert "its unit can't change" in cause_beside(page, "fields.0.unit")


def test_a_new_field_does_not_inherit_values_that_a_removed_one_got_meanwhile(study):
    press(study, press(study, None, "add protocol.fields"), typed={"fields.2.label": "硬度"})
    page = press(study, press(study, None, "remove protocol.fields.2"), "add protocol.fields")
    study.register("A1", **{saved(study)["fields"][2]["key"]: 7})
    page = press(study, page, typed={"fields.2.label": "糖度", "reason": "Sugar"})
    assert page.messages.startswith("硬度 has recorded values, so it can't be removed.")


@pytest.mark.parametrize(
    ("row", "label"),
    [("steps.3", "Weighing"), ("steps.3.fields.1", "Fruit temperature"), ("factors.0", "Treatment")],
)
def test_a_row_in_use_stays_in_the_editor_when_remove_is_pressed(study, row, label):
    study.ready_to_grasp("A1")
    page = press(study, None, f"remove protocol.{row}", {"name": "Kept"})
    assert page.messages == f"{label} can't be removed, because recorded data rests on it."
    assert page.html.select_one(".part.open .cause").text == page.messages
    assert [page.typed(SAVE)[f"protocol.{name}"] for name in (f"{row}.label", "name")] == [[label], ["Kept"]]


def test_an_edit_from_a_stale_tab_is_a_conflict_and_stays_one(study):
    stale = study.admin.pages.get(f"{study.url}/protocol/edit")
    press(study, None, typed={"name": "First"})
    page = press(study, stale, typed={"name": "Second"})
    assert page.status == 409 and "amended while you were editing version 1" in page.messages
    assert page.typed(SAVE)["protocol.name"] == ["Second"]
    assert (press(study, page).status, saved(study)["name"]) == (409, "First")


def test_replicates_a_formula_and_a_file_capture_are_set_up_in_one_save(study):
    page = press(study, None, "add protocol.steps.5.fields")
    force = {"label": "Force", "unit": "N", "replicates": "2", "after_hours": "1,5"}
    typed = {f"steps.5.fields.3.{name}": text for name, text in force.items()}
    page = press(study, page, "add protocol.steps.5.fields", typed)
    typed = {"steps.5.fields.4.label": "Firmness", "steps.5.fields.4.formula": "force / 50"}
    page = press(study, page, "files protocol.steps", typed)
    page = press(study, page, None, {"steps.5.label": "Scan", "steps.5.files": "spectrum"})
    assert cause_beside(page, "steps.6.fields.4.formula").endswith("force_n_1, force_n_2, force_n.")
    assert (
        press(study, page, None, {"steps.6.fields.4.formula": "force_n / 50"}).messages
        == "Saved as version 2."
    )
    *_, scan, cut = saved(study)["steps"]
    assert (scan["files"], scan["streams"], scan["grasp"]) == ("spectrum", ["spectrum"], None)
    assert [(one["replicates"], one["after_hours"], one["formula"]) for one in cut["fields"][3:]] == [
        (["1", "2"], 1.5, None),
        ([], None, "force_n / 50"),
    ]
