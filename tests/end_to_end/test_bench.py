"""A technician takes a pineapple through the bench by keyboard."""

from playwright.sync_api import Expect

from tests.support.lab import ok
from tests.support.study import CitrusStudy

expect = Expect()
expect.set_options(timeout=60_000)


def test_replicates_a_dry_mass_and_a_correction(lab, admin, open_tab):
    study = CitrusStudy(lab, admin, protocol="pineapple-thermal")
    study.register("P1", group="5C", variety="Morris")
    forces = {"force_n_bottom": 1, "force_n_middle": 2, "force_n_top": 3}
    ok(study.post("records", fruit="P1", step="firmness", fields=forces, reason="Only the bench is tried"))
    tab = open_tab(lab.address, study.member("technician"), viewport={"width": 390, "height": 800})

    def enter(*values):
        tab.get_by_label("Scan or type the next fruit").fill("P1")
        tab.keyboard.press("Enter")
        expect(tab.locator("#reading input:focus")).to_be_visible()
        for value in values:
            tab.keyboard.type(value)
            tab.keyboard.press("Enter")
        expect(tab.get_by_role("status")).to_contain_text("Recorded the")

    tab.goto(f"{study.url}/bench?step=brix")
    enter("12", "12,5", "31,3")
    tab.goto(f"{study.url}/bench?step=moisture")
    enter("10", "14")
    lab.clock.advance(hours=25)
    tab.goto(study.url)
    lot = tab.locator(".lot").filter(has_text="1 fruit with moisture to complete")
    lot.get_by_role("link", name="Moisture", exact=True).click()
    enter("10,5")

    tab.goto(study.page_of("P1"))
    tab.get_by_role("link", name="Correct entry 4").click()
    tab.get_by_role("group", name="Brix (%)").get_by_label("3").fill("13,3")
    tab.get_by_label("Reason").fill("Two digits were swapped")
    tab.get_by_role("button", name="Save the correction").click()
    expect(tab.get_by_role("heading", level=1)).to_have_text("P1 Finished")
    expect(tab.locator("dl")).to_contain_text("12.6 % mean of 12, 12.5, 13.3")
    expect(tab.locator("dl")).to_contain_text("87.5 %")
    tab.get_by_role("link", name="Correct entry 6").click()
    expect(tab.locator('[name^="fields."]')).to_have_count(1)
