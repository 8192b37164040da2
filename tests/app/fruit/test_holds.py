import time

import pytest

from tests.support.lab import ok
from tests.support.study import CitrusStudy


@pytest.fixture
def server_in_tokyo(monkeypatch):
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    time.tzset()
    yield
    monkeypatch.undo()
    time.tzset()


@pytest.fixture
def berlin(lab, admin):
    study = CitrusStudy(lab, admin, time_zone="Europe/Berlin")
    study.register("A1", group="frost")
    return study


@pytest.mark.parametrize(
    ("start", "end"), [("2025-03-29T20:00", "2025-03-30T09:00"), ("2025-10-25T20:00", "2025-10-26T07:00")]
)
def test_a_hold_across_a_clock_change_lasts_twelve_hours(lab, berlin, server_in_tokyo, open_tab, start, end):
    tab = open_tab(lab.address, berlin.admin, timezone_id="America/Los_Angeles")
    for move, at in (("Into frost", start), ("Into equilibration", end)):
        tab.goto(berlin.page_of("A1"))
        if move == "Into equilibration":
            assert end.replace("T", " ").replace("09:00", "08:30").replace(
                "07:00", "06:30"
            ) in tab.inner_text("dl")
        tab.locator("select[name=move]").select_option(label=move)
        tab.get_by_label("When").first.fill(at)
        tab.get_by_role("button", name="Move", exact=True).click()
        tab.get_by_text(f"Moved A1 {move.lower()}").wait_for()
    fruit = berlin.fruit("A1")
    assert (fruit["hold_hours"], fruit["deviations"]) == ({"frost": 12}, [])


@pytest.mark.parametrize(
    ("at", "cause"), [("2025-03-30T02:30", "never happened"), ("2025-10-26T02:30", "happened twice")]
)
def test_a_time_that_the_clock_change_blurs_is_asked_about(berlin, at, cause):
    reply = berlin.post("moves", fruit=["A1"], step="frost", at=at)
    assert (reply.status_code, reply.json()["errors"][0]["field"]) == (422, "at")
    assert cause in reply.json()["detail"]


def test_new_trays_hold_one_group_and_move_as_one(study):
    study.register("A1", "A3", "A5", group="frost")
    study.register("A2", "A4")
    pages = study.admin.pages
    pages.submit(f"{study.url}/fruit", "Place the fruit", {"everything": "true", "place:per_tray": "2"})
    slots = {
        code: (study.fruit(code)["tray"], study.fruit(code)["slot"]) for code in ("A1", "A3", "A5", "A4")
    }
    assert slots == {"A1": ("T1", 1), "A3": ("T1", 2), "A5": ("T2", 1), "A4": ("T3", 2)}
    ok(study.post("moves", tray="T1", step="frost", place="Chamber 2"))
    assert [study.fruit(code)["place"] for code in ("A1", "A3", "A5")] == ["Chamber 2", "Chamber 2", None]
    assert "Tray T1 : 2 fruit, frost Frost, at Chamber 2" in pages.get(study.url).text


def test_the_board_tells_due_from_ready_from_overdue(study):
    study.register("A1", "A2", "A3", group="frost")
    for code, hours_ago in (("A1", 13), ("A2", 12), ("A3", 2)):
        ok(study.move(code, step="frost", hours_ago=hours_ago))
    assert [lot["status"] for lot in ok(study.api.get(f"{study.url}/board"))["due"]] == [
        "overdue",
        "ready",
        "due",
    ]
    [ready] = ok(study.api.get(f"{study.url}/fruit?due=ready"))["items"]
    assert ready["code"] == "A2"


def test_one_reason_serves_a_whole_selection(study):
    study.register("A1", "A2")
    pages = study.admin.pages
    asked = pages.submit(
        f"{study.url}/fruit", "Move the fruit", {"fruit": ["A1", "A2"], "move:move": "in frost"}
    )
    assert asked.status == 422
    assert (
        pages.submit(asked, "Move the fruit", {"move:reason": "Wrong crate"}).messages
        == "Moved 2 fruit into frost."
    )
    assert [study.fruit(code)["deviations"][0]["reason"] for code in ("A1", "A2")] == ["Wrong crate"] * 2


def test_a_withdrawn_fruit_needs_a_reason_and_goes_no_further(study):
    study.register("A1")
    assert study.post("withdrawals", fruit=["A1"], reason=" ").status_code == 422
    ok(study.post("withdrawals", fruit=["A1"], reason="mould"))
    assert study.fruit("A1")["stage"] == "withdrawn"
    assert "was withdrawn" in study.move("A1", step="equilibration").json()["detail"]
