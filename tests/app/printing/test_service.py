import pytest

from tests.support.lab import ok
from tests.support.labels import printed_text, scanned


def test_the_page_prints_the_filtered_fruit_and_never_their_group(study):
    study.register("A1", "A2", group="frost")
    study.register("A3")
    page = study.admin.pages.get(f"{study.url}/print?group=frost")
    assert "Print for 2 fruit" in page.text
    pdf = study.admin.pages.client.post(
        f"{study.url}/print/labels", data=page.typed("Download labels") | {"start": "2"}
    ).content
    assert scanned(pdf) == [None, "A1", "A2"]
    assert printed_text(pdf).split() == ["A1", "Simulated:", "Mandarins", "A2", "Simulated:", "Mandarins"]


@pytest.mark.parametrize(("query", "field"), [("start=66", "start"), ("stock=a5", "stock")])
def test_labels_that_do_not_exist_are_refused(study, query, field):
    study.register("A1")
    reply = study.api.get(f"{study.url}/print/labels?{query}")
    assert (reply.status_code, reply.json()["errors"][0]["field"]) == (422, field)


@pytest.mark.parametrize("what", ["labels", "tray-maps", "worksheet?step=frost"])
def test_a_blind_labeller_prints_nothing(study, what):
    study.register("A1", group="frost")
    assert study.member("technician", blind=True).api.get(f"{study.url}/print/{what}").status_code == 403


def test_a_tray_is_mapped_whole(study):
    study.register("A1", "<b>", "A3", "A4")
    ok(study.post("placements", fruit=["A1", "<b>", "A3"], onto="T1"))
    [tray] = ok(study.api.get(f"{study.url}/print/tray-maps?columns=2&search=A1"))
    assert [[slot["codes"] for slot in row] for row in tray["rows"]] == [[["A1"], ["<b>"]], [["A3"], []]]
    assert "Tray T1" in (text := study.admin.pages.get(f"{study.url}/print/tray-maps").text)
    assert "1 A1 2 <b> 3 A3 4 5 6" in text


def test_a_worksheet_lists_the_fruit_that_the_step_is_for(study):
    study.register("A1", group="frost")
    study.register("A2")
    ok(study.post("placements", fruit=["A1", "A2"], onto="T1"))
    frost = study.admin.pages.get(f"{study.url}/print/worksheet?step=frost").text
    assert "Keep for 11.5 to 12.5 h, at -6 to -4 °C." in frost
    assert frost.endswith("Out: date and time Place Note Whole tray A1")
    cut = ok(study.api.get(f"{study.url}/print/worksheet?step=cut"))
    assert cut["parts"] == [{"tray": None, "codes": ["A1", "A2"]}]
    assert cut["blanks"][0] == "Frost damage: normal / damaged"
