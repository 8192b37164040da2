"""Each guard, through the page and through REST."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

import pytest
from sqlalchemy import text

from tests.support.lab import ok

WEIGHED = {"grasp_mass_g": "180", "fruit_temperature_c": "22"}


@dataclass
class Answer:
    status: int
    message: str


class OverRest:
    def __init__(self, study):
        self.study = study

    def answer(self, reply):
        return Answer(200, "") if reply.is_success else Answer(reply.status_code, reply.json()["detail"])

    def move(self, code, step, direction="in", **more):
        return self.answer(self.study.post("moves", fruit=[code], step=step, direction=direction, **more))

    def record(self, code, step, fields, **more):
        return self.answer(self.study.post("records", fruit=code, step=step, fields=fields, **more))

    def grasp(self, code, **more):
        return self.answer(self.study.request_grasp(code, **more))


class ThroughPages:
    def __init__(self, study):
        self.study, self.pages = study, study.admin.pages

    def submit(self, address, button, typed, reason=None):
        page = self.pages.submit(address, button, typed)
        if page.status == 422:
            assert {name: page.typed(button)[name] for name in typed} == {n: [v] for n, v in typed.items()}
        # The page asks for a reason only where one would help.
        if reason and page.status == 422 and "reason" in page.typed(button):
            page = self.pages.submit(page, button, {"reason": reason})
        return Answer(page.status, page.messages or page.text)

    def move(self, code, step, direction="in", reason=None, **more):
        return self.submit(self.study.page_of(code), "Move", {"move": f"{direction} {step}", **more}, reason)

    def record(self, code, step, fields, reason=None, **more):
        typed = {f"fields.{key}": value for key, value in fields.items()} | more
        return self.submit(self.study.page_of(code), f"Save the {step}", typed, reason)

    def grasp(self, code, reason=None):
        self.study.station.report()
        console = f"{self.study.url}/grasp?station={self.study.station.id}"
        return self.submit(console, "Grasp", {"fruit": code}, reason)


@pytest.fixture(params=[OverRest, ThroughPages])
def door(request, study):
    return request.param(study)


@contextmanager
def unchanged(study, code):
    before = study.fruit(code)
    yield
    assert study.fruit(code) == before


def assert_refused(answer, cause, status=422):
    assert (answer.status, cause in answer.message) == (status, True), answer


def deviations(study, code):
    return {one["key"]: one["reason"] for one in study.fruit(code)["deviations"]}


def test_no_reason_allows_a_grasp_or_a_hold_after_the_cut(study, door):
    study.finish("A1")
    with unchanged(study, "A1"):
        assert_refused(door.grasp("A1", reason="please"), "A1 was destroyed at its cut, so grasp can't")
        assert_refused(door.move("A1", "storage", reason="please"), "A1 was destroyed at its cut")
    assert study.station.claim()["grasp"] is None


def test_a_cut_cannot_be_dated_before_the_grasp(lab, study, door):
    study.ready_to_grasp("A1")
    study.grasp("A1")
    with unchanged(study, "A1"):
        answer = door.record(
            "A1", "cut", {"frost_damage": "normal"}, at=lab.clock.ago(hours=1), reason="late"
        )
    assert_refused(answer, "can't have its cut before its")


def test_a_hold_cannot_end_before_it_starts(lab, study, door):
    study.register("A1", group="frost")
    ok(study.move("A1", step="frost", hours_ago=5))
    earlier = {"at": lab.clock.ago(hours=6), "reason": "please"}
    with unchanged(study, "A1"):
        assert_refused(door.move("A1", "frost", "out", **earlier), "it can't end before it starts")
        assert_refused(door.move("A1", "equilibration", **earlier), "before the start of its frost")


def test_nothing_happens_in_the_future(lab, study, door):
    study.register("A1")
    later = {"at": lab.clock.ago(minutes=-5), "reason": "please"}
    with unchanged(study, "A1"):
        assert_refused(door.move("A1", "storage", **later), "That time is in the future")
        assert_refused(door.record("A1", "weighing", WEIGHED, **later), "That time is in the future")


def test_a_short_equilibration_needs_a_reason(study, door):
    study.register("A1")
    ok(study.move("A1", step="equilibration", hours_ago=23))
    with unchanged(study, "A1"):
        assert_refused(door.record("A1", "weighing", WEIGHED), "A1 spent 23 h in equilibration")
    assert door.record("A1", "weighing", WEIGHED, reason="Power cut").status == 200
    assert deviations(study, "A1") == {"too_short:equilibration": "Power cut"}
    assert study.fruit("A1")["hold_hours"]["equilibration"] == pytest.approx(23, abs=0.02)


def test_a_control_in_the_freezer_needs_a_reason(study, door):
    study.register("A1", group="control")
    with unchanged(study, "A1"):
        assert_refused(door.move("A1", "frost"), "not for the control group")
    assert door.move("A1", "frost", reason="Wrong tray").status == 200
    assert deviations(study, "A1") == {"wrong_group:frost": "Wrong tray"}


def test_a_second_grasp_needs_a_reason(study, door):
    study.ready_to_grasp("A1")
    study.grasp("A1")
    assert_refused(door.grasp("A1"), "A1 was squeezed 2 times")
    assert study.station.claim()["grasp"] is None
    assert door.grasp("A1", reason="It slipped").status == 200
    ok(study.station.upload(study.station.claim()["grasp"]))
    assert list(deviations(study, "A1").values()) == ["It slipped"]


def test_a_fruit_in_the_gripper_cannot_be_cut(study, door):
    study.ready_to_grasp("A1")
    ok(study.request_grasp("A1"))
    answer = door.record("A1", "cut", {"frost_damage": "normal"}, reason="please")
    assert_refused(answer, "A1 is being grasped", 409)


def test_a_whole_tray_moves_with_one_reason_or_not_at_all(study):
    study.register("C1", "C2", group="control")
    study.register("F1", group="frost")
    with unchanged(study, "F1"):
        reply = study.move("F1", "C1", "C2", step="frost")
    assert (reply.status_code, reply.json()["errors"][0]["field"]) == (422, "reason")
    ok(study.move("F1", "C1", "C2", step="frost", reason="Wrong tray"))
    kept = {"wrong_group:frost": "Wrong tray"}
    assert [deviations(study, code) for code in ("F1", "C1", "C2")] == [{}, kept, kept]


def test_a_cut_racing_a_grasp_request_never_leaves_a_grasp_after_the_cut(study):
    codes, rng = [f"R{number}" for number in range(40)], random.Random(0)
    study.ready_to_grasp(*codes)

    def grasp(request, delay_s):
        time.sleep(delay_s)
        reply = study.post("grasps", **request)
        if order := study.station.claim()["grasp"]:
            ok(study.station.upload(order))
        return reply.status_code

    def cut(code, delay_s):
        time.sleep(delay_s)
        return study.cut(code, reason="Racing").status_code

    with ThreadPoolExecutor(2) as threads:
        for code in codes:
            lead_s = rng.choice([0.002, 0.01, 0.1]) * rng.uniform(-1, 1)
            grasping = threads.submit(grasp, study.grasp_request(code), max(lead_s, 0))
            cutting = threads.submit(cut, code, max(-lead_s, 0))
            outcome = (grasping.result(), cutting.result())
            events = ok(study.api.get(f"/fruit/{study.fruit(code)['id']}/events"))
            raced = [event for event in events if event["step"] in ("grasp", "cut")]
            expected = {
                (202, 201): ["squeezed", "captured", "recorded"],
                (202, 409): ["squeezed", "captured"],
                (422, 201): ["recorded"],
            }[outcome]
            for order in ("seq", "at"):
                assert [event["kind"] for event in sorted(raced, key=lambda event: event[order])] == expected


@pytest.fixture
def failing_commits(lab, study):
    """Every statement succeeds, and only the commit fails."""
    study.register("A1")
    study_id = ok(study.api.get(study.url))["id"]
    with lab.transaction() as work:
        work.db.execute(
            text(
                "CREATE CONSTRAINT TRIGGER fail_commit AFTER INSERT ON action INITIALLY DEFERRED "
                f"FOR EACH ROW WHEN (NEW.study_id = {study_id}) EXECUTE FUNCTION refuse_rewrite()"
            )
        )
    # The server hangs up after a fault of its own.
    for client in (study.api, study.admin.pages.client):
        client.headers["connection"] = "close"
    yield
    with lab.transaction() as work:
        work.db.execute(text("DROP TRIGGER fail_commit ON action"))


def test_a_failed_commit_is_never_answered_with_success(study, door, failing_commits):
    with unchanged(study, "A1"):
        answer = door.move("A1", "storage")
    assert_refused(answer, "saved nothing", 500)
    assert "Moved" not in answer.message
