"""The tomato and the pineapple study, each from registration to a fused model's attribution."""

import re
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import Expect

from app.demo import pineapple, tomato
from devices.simulators.tomato import Tomato
from tests.support.lab import ok
from tests.support.served import ServedLab, finished_run

expect = Expect()
expect.set_options(timeout=30_000)
PATIENCE_MS = 300_000


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with ServedLab("serve", tmp_path_factory.mktemp("papers"), workers=2) as served:
        served.start().command("user", "add", "ada", "--role=admin")
        yield served


@pytest.fixture
def api(served):
    return served.api(served.command("token", "create", "ada"))


@pytest.fixture
def tab(served, open_tab):
    tab = open_tab(served.address, timezone_id="UTC")
    tab.set_default_timeout(45_000)
    tab.goto(served.command("user", "link", "ada"))
    tab.get_by_label("Password").fill("a long enough password")
    press(tab, "Set the password and sign in")
    return tab


def press(tab, label):
    tab.get_by_role("button", name=label, exact=True).click()
    tab.wait_for_load_state()


def form_with(tab, button):
    return tab.locator("form", has=tab.get_by_role("button", name=button, exact=True))


def fill(tab, button, values):
    for label, text in values.items():
        form_with(tab, button).get_by_role("textbox", name=re.compile(f"^{label}")).fill(str(text))
    press(tab, button)


def create_study(tab, slug, protocol):
    tab.goto("/studies/new")
    form_with(tab, "Create the study").get_by_role("combobox", name="Protocol").select_option(protocol)
    tab.get_by_role("checkbox", name="The fruit are simulated").check()
    fill(tab, "Create the study", {"Name": slug, "Short name": slug})
    return f"/studies/{slug}"


def drop(tab, study, files):
    tab.goto(f"{study}/captures")
    parts = [{"name": one.name, "mimeType": "application/octet-stream", "buffer": one.data} for one in files]
    tab.get_by_label("Files", exact=True).set_input_files(parts)
    press(tab, f"Store {len(files)} files")
    expect(tab.get_by_text("No registered fruit lacks a capture.")).to_be_visible()


def run_the_paper(tab, api, study, paper):
    tab.goto(f"{study}/datasets")
    press(tab, "Freeze")
    tab.get_by_role("textbox", name="Splits").fill("2")
    tab.get_by_label("Most epochs").fill("40")
    press(tab, f"Run the {paper} paper")
    expect(tab.get_by_role("heading", level=1)).to_contain_text(
        re.compile("Done|Failed"), timeout=PATIENCE_MS
    )
    run = finished_run(api, tab.url.rpartition("/")[2])
    assert (run["status"], run["error"]) == ("done", None)
    return run


def explain_a_row(tab, run, model):
    tab.goto(f"/runs/{run['id']}?model={model}")
    tab.get_by_role("region", name="Predictions").get_by_role("link").first.click()
    press(tab, "Work it out")
    expect(tab.locator("#occlusion h2").first).to_contain_text("Done", timeout=PATIENCE_MS)


def yesterday():
    return (datetime.now(UTC) - timedelta(hours=24)).isoformat()


def test_tomatoes_are_told_better_by_all_three_senses_than_by_any_one(tab, api):
    study = create_study(tab, "tomatoes", "tomato-maturity")
    fruit = {f"T{n:03}": Tomato(n) for n in range(1, 49)}
    tab.goto(f"{study}/register")
    fill(tab, "Register", {"Code": "T001", "Mass": fruit["T001"].mass_g})
    ok(api.post(f"{study}/fruit/bulk", json=[{"code": code} for code in list(fruit)[1:]]))
    ok(api.post(f"{study}/moves", json={"fruit": list(fruit), "step": "acclimation", "at": yesterday()}))
    drop(tab, study, [file for named in fruit.items() for file in tomato.files_of(*named)])

    tab.goto("/find?code=T001")
    form_with(tab, "Save the cut").get_by_label(fruit["T001"].maturity, exact=True).check()
    press(tab, "Save the cut")
    fill(tab, "Save the firmness", {"Puncture force": 25})
    expect(tab.locator("dd", has_text="0.49736 MPa")).to_be_visible()
    for code, one in list(fruit.items())[1:]:
        ok(
            api.post(
                f"{study}/records", json={"fruit": code, "step": "cut", "fields": {"maturity": one.maturity}}
            )
        )
    tab.goto(f"{study}/signals")
    expect(tab.get_by_role("img", name="Spectrum").locator("polyline")).to_have_count(3)

    run = run_the_paper(tab, api, study, "tomato")
    accuracy = {result["model"]: result["accuracy"]["mean"] for result in run["results"]}
    fused = accuracy.pop("tomato_fusion")
    assert len(accuracy) == 3 and fused > max(accuracy.values()), (fused, accuracy)
    explain_a_row(tab, run, "tomato_fusion")
    for figure in ("Image occlusion", "Spectrum occlusion", "Haptic occlusion"):
        expect(tab.get_by_role("img", name=figure).locator("image")).to_be_visible()


def test_pineapples_go_from_storage_to_a_map_of_what_the_fused_model_saw(tab, api):
    study = create_study(tab, "pineapples", "pineapple-thermal")
    fruit = pineapple.pineapples(18)
    (first, own), *others = fruit.items()
    tab.goto(f"{study}/register")
    form_with(tab, "Register").get_by_label("Group").select_option("5C")
    form_with(tab, "Register").get_by_label(own.variety).check()
    fill(tab, "Register", {"Code": first})
    ok(
        api.post(
            f"{study}/fruit/bulk", json=[pineapple.registration_of(*named).model_dump() for named in others]
        )
    )
    for code, one in fruit.items():
        ok(
            api.post(
                f"{study}/moves",
                json={"fruit": [code], "step": f"storage_{one.storage_c}", "at": yesterday()},
            )
        )
        conditions = pineapple.records_of(one)["conditions"]
        ok(api.post(f"{study}/records", json={"fruit": code, "step": "conditions", "fields": conditions}))
    drop(
        tab, study, [file for named in fruit.items() for file in pineapple.files_of(*named, size=(160, 120))]
    )

    tab.goto(f"/find?code={first}")
    fill(
        tab,
        "Save the firmness",
        {"Bottom": 7, "Middle": 8, "Top": 9},
    )
    expect(tab.locator("dd", has_text="0.8315 MPa")).to_be_visible()
    tab.get_by_role("link", name="Position 1").click()
    expect(tab.get_by_text("Mean (°C)")).to_be_visible()

    run = run_the_paper(tab, api, study, "pineapple")
    assert len(run["results"]) == 4
    explain_a_row(tab, run, "pineapple_fusion")
    expect(tab.get_by_role("img", name="Thermal occlusion").locator("image")).to_be_visible()
