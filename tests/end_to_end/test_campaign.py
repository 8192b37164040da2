"""A technician's campaign on a phone."""

from datetime import timedelta

import numpy as np

from tests.support.lab import ok
from tests.support.labels import scanned

CODES = [f"{n:03}" for n in range(1, 241)]


def test_240_fruit_go_from_a_sheet_to_equilibration_in_25_actions(lab, study, open_tab, tmp_path):
    rng = np.random.default_rng(1)
    rows = [
        f"{code};{rng.normal(0.185, 0.02):.4f};{rng.normal(73, 3):.1f}".replace(".", ",") for code in CODES
    ]
    sheet = tmp_path / "last year.csv"
    sheet.write_text("\n".join(["Ernte 2026", "", "ID;Weight (kg);Diameter (mm)", *rows]), "cp1252")
    tab = open_tab(lab.address, study.member("technician"), viewport={"width": 390, "height": 750})
    tab.goto(study.url)
    actions = []

    def act(do, *given, **named):
        actions.append(do)
        do(*given, **named)
        # Until its styles have come, a page is as wide as its tables.
        tab.wait_for_load_state()
        assert tab.evaluate("document.documentElement.scrollWidth") <= 390

    def press(name, role="button"):
        act(tab.get_by_role(role, name=name, exact=True).click)

    def move(how, hours_ago):
        act(tab.locator("[name$=':move']").select_option, label=how)
        act(tab.get_by_label("When").fill, f"{start - timedelta(hours=hours_ago):%Y-%m-%dT%H:%M}")
        press("Move the fruit")

    start = lab.clock()
    press("Add fruit", "link")
    press("Import a sheet", "link")
    act(tab.locator("[type=file]").set_input_files, sheet)
    press("Preview")
    press("Import")
    press("Groups", "link")
    press("Allocate")
    press("Print", "link")
    with tab.expect_download() as download:
        press("Download labels")
    press("Groups", "link")
    press("Move the frost group", "link")
    move("Into frost", 37)
    press("Show all", "link")
    act(tab.get_by_label("Take all 240 fruit").check)
    act(tab.locator("summary", has_text="Move").click)
    move("Into equilibration", 25)
    tab.get_by_text("Moved 240 fruit into equilibration.").wait_for()

    assert len(actions) <= 25
    assert [code for code in scanned(download.value.path().read_bytes()) if code] == CODES
    fruit = ok(study.api.get(f"{study.url}/fruit?limit=1000"))["items"]
    assert {(one["stage"], len(one["deviations"])) for one in fruit} == {("equilibration", 0)}
    assert sorted(one["hold_hours"].get("frost", 0) for one in fruit) == [0] * 120 + [12] * 120
    assert 180 < np.mean([one["mass_g"] for one in fruit]) < 190
