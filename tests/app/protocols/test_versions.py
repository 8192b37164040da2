from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

import pytest
from sqlalchemy import select, text

from app.protocols.changes import changes
from app.protocols.schema import Protocol
from app.protocols.shipped import shipped
from app.protocols.usage import Usage, harms
from app.studies.models import Action
from tests.support.lab import eventually, ok

STORAGE, FROST, EQUILIBRATION, WEIGHING, GRASP, CUT = range(6)
WAXING = {"key": "wax", "label": "Wax", "levels": ["bare", "waxed"]}


def edited(study, change, reason="The pilot showed it"):
    current = ok(study.api.get(f"{study.url}/protocol"))
    change(current["protocol"])
    return {"version": current["version"], "protocol": current["protocol"], "reason": reason}


def amend(study, change, **more):
    return study.api.put(f"{study.url}/protocol", json=edited(study, change, **more))


def step(index, **changes):
    return lambda protocol: protocol["steps"][index].update(changes)


def field(index, place, **changes):
    return lambda protocol: protocol["steps"][index]["fields"][place].update(changes)


def move_temperature_to_registration(protocol):
    protocol["fields"].append(protocol["steps"][WEIGHING]["fields"].pop())


def weigh_first(protocol):
    protocol["steps"].insert(0, protocol["steps"].pop(WEIGHING))


def turn_weighing_into_a_hold(protocol):
    protocol["steps"][WEIGHING] = {"kind": "hold", "key": "weighing", "label": "Weighing"}


def test_an_amendment_adds_a_version_and_keeps_the_earlier_one(study):
    study.register("A1")
    saved = ok(amend(study, step(EQUILIBRATION, min_hours=20, label="Warming")))
    assert (saved["version"], saved["by"]) == (2, study.admin.name)
    assert saved["changes"] == [
        "Equilibration: name was Equilibration, is now Warming",
        "Equilibration: length was 24 to 30 h, is now 20 to 30 h",
    ]
    versions = ok(study.api.get(f"{study.url}/protocol/versions"))
    assert [one["protocol"]["steps"][EQUILIBRATION]["min_hours"] for one in versions] == [24, 20]
    assert ok(study.api.get(f"{study.url}/protocol?version=1")) == versions[0]
    assert study.api.get(f"{study.url}/protocol?version=3").status_code == 404
    with study.lab.transaction() as work:
        logged = work.db.scalars(select(Action).order_by(Action.id.desc())).first()
        assert logged.summary.endswith("is now 20 to 30 h") and logged.reason == "The pilot showed it"
    earlier = study.admin.pages.get(f"{study.url}/protocol?version=1").text
    assert "24 to 30 h, at 20 to 25 °C" in earlier and "This is an earlier version" in earlier


def test_the_same_protocol_adds_no_version(study):
    assert ok(amend(study, lambda protocol: None))["version"] == 1


def test_a_reason_is_needed_once_there_are_fruit(study):
    ok(amend(study, step(FROST, max_hours=13), reason=""))
    study.register("A1")
    reply = amend(study, step(FROST, max_hours=14), reason="")
    assert (reply.status_code, reply.json()["errors"][0]["field"]) == (422, "reason")


def test_fruit_follow_the_new_version_and_their_past_gains_no_deviation(study):
    study.finish("DONE")
    study.register("INSIDE")
    ok(study.move("INSIDE", step="equilibration", hours_ago=1))
    before = study.fruit("INSIDE")

    def change(protocol):
        protocol["steps"][EQUILIBRATION].update(min_hours=48, max_hours=50)
        brix = {"key": "brix", "label": "Sugar"}
        protocol["steps"].append({"kind": "record", "key": "juicing", "label": "Juicing", "fields": [brix]})

    ok(amend(study, change))
    done, inside = study.fruit("DONE"), study.fruit("INSIDE")
    assert (done["stage"], done["deviations"], done["frost_damage"]) == ("juicing", [], "normal")
    delay = datetime.fromisoformat(inside["due_at"]) - datetime.fromisoformat(before["due_at"])
    assert (delay, inside["version"]) == (timedelta(hours=24), before["version"])
    ok(study.post("records", fruit="DONE", step="juicing", fields={"brix": 11}))
    assert study.fruit("DONE")["stage"] == "done"


@pytest.mark.parametrize(
    ("change", "where", "cause"),
    [
        (
            lambda protocol: protocol["steps"].pop(EQUILIBRATION),
            ".steps",
            "equilibration, so it can't be removed",
        ),
        (turn_weighing_into_a_hold, ".steps.3", "must stay a record"),
        (weigh_first, ".steps.0", "weighing and equilibration"),
        (step(GRASP, streams=["pressure"]), ".steps.4.streams", "what it captures can't change"),
        (step(GRASP, grasp=None), ".steps.4.streams", "what it captures can't change"),
        (field(WEIGHING, 0, unit="kg"), ".steps.3.fields.0.unit", "its unit can't change"),
        (field(WEIGHING, 0, type="text"), ".steps.3.fields.0.type", "its type can't change"),
        (field(WEIGHING, 0, key="other"), "", "can't be removed"),
        (move_temperature_to_registration, ".fields.2.label", "can't move to another step"),
        (field(CUT, 0, options=["sound", "damaged"]), ".steps.5.fields.0.options", "recorded as normal"),
        (lambda protocol: protocol["factors"].append(WAXING), ".factors", "a factor can't be added"),
        (
            lambda protocol: protocol["factors"][0].update(levels=["untreated", "frost"]),
            ".factors.0.levels",
            "assigned to control",
        ),
    ],
)
def test_what_recorded_data_rests_on_can_not_change(study, change, where, cause):
    study.finish("A1")
    reply = amend(study, change)
    first = reply.json()["errors"][0]
    assert (reply.status_code, first["field"]) == (422, f"protocol{where}")
    assert cause in first["message"]
    assert ok(study.api.get(f"{study.url}/protocol"))["version"] == 1


def test_what_nothing_rests_on_can_change(study):
    study.finish("A1")

    def change(protocol):
        protocol["factors"][0]["levels"] = ["control", "chilled"]
        protocol["fields"][0]["unit"] = "kg"
        protocol["steps"][CUT]["fields"][0]["options"] = ["normal", "slight", "bad"]
        del protocol["steps"][CUT]["fields"][1], protocol["steps"][FROST]

    assert ok(amend(study, change))["version"] == 2
    assert (study.fruit("A1")["stage"], study.fruit("A1")["deviations"]) == ("done", [])
    assert study.admin.pages.get(study.page_of("A1")).status == 200


def test_a_position_that_was_taken_must_stay(study):
    ok(amend(study, step(GRASP, positions=3)))
    study.ready_to_grasp("A1")
    study.grasp("A1", position=2)
    assert "at position 2" in amend(study, step(GRASP, positions=1)).json()["detail"]
    ok(amend(study, step(GRASP, positions=2)))


def test_a_grasp_that_is_only_requested_keeps_its_step(study):
    study.ready_to_grasp("A1")
    ok(study.request_grasp("A1"))
    assert "can't be removed" in amend(study, lambda protocol: protocol["steps"].pop(GRASP)).json()["detail"]


def test_only_a_researcher_who_is_not_blind_amends(study):
    body = edited(study, step(FROST, max_hours=13), reason="A1 froze late")
    blind = study.member("researcher", blind=True)
    for person, status in (
        (study.member("technician"), 403),
        (blind, 403),
        (study.lab.person("researcher"), 404),
    ):
        assert person.api.put(f"{study.url}/protocol", json=body).status_code == status
        assert person.pages.get(f"{study.url}/protocol/edit").status == status
    ok(study.member("researcher").api.put(f"{study.url}/protocol", json=body))
    assert "A1 froze late" in study.admin.pages.get(f"{study.url}/protocol").text
    assert ok(blind.api.get(f"{study.url}/protocol"))["reason"] is None


def wait_for_blocked(lab, count):
    def all_blocked():
        with lab.transaction() as work:
            waiting = "SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock'"
            return work.db.scalar(text(waiting)) >= count

    eventually(all_blocked)


def test_of_two_amendments_that_wait_for_a_writer_one_is_a_conflict(study):
    bodies = [edited(study, step(FROST, max_hours=hours)) for hours in (13, 14)]
    with ThreadPoolExecutor() as pool, study.lab.transaction() as writer:
        writer.db.execute(text("SELECT 1 FROM study WHERE slug = :slug FOR KEY SHARE"), {"slug": study.slug})
        replies = [pool.submit(study.api.put, f"{study.url}/protocol", json=body) for body in bodies]
        wait_for_blocked(study.lab, 2)
    assert sorted(reply.result().status_code for reply in replies) == [200, 409]


def test_a_writer_that_waited_for_an_amendment_follows_it(study):
    study.register("A1")
    body = edited(study, lambda protocol: protocol["steps"].pop(STORAGE))
    with ThreadPoolExecutor() as pool, study.lab.transaction() as other:
        other.db.execute(text("SELECT 1 FROM fruit WHERE id = :id FOR UPDATE"), study.fruit("A1"))
        amended = pool.submit(study.api.put, f"{study.url}/protocol", json=body)
        wait_for_blocked(study.lab, 1)
        moved = pool.submit(study.move, "A1", step="storage")
        wait_for_blocked(study.lab, 2)
    assert (amended.result().status_code, moved.result().status_code) == (200, 422)


def test_an_amendment_and_a_station_that_stores_a_trial_do_not_deadlock(study):
    study.ready_to_grasp("A1")
    ok(study.request_grasp("A1"))
    order, body = study.station.claim()["grasp"], edited(study, step(FROST, max_hours=13))
    with ThreadPoolExecutor() as pool, study.lab.transaction() as other:
        other.db.execute(text("SELECT 1 FROM station WHERE id = :id FOR UPDATE"), {"id": study.station.id})
        stored = pool.submit(study.station.upload, order)
        wait_for_blocked(study.lab, 1)
        amended = pool.submit(study.api.put, f"{study.url}/protocol", json=body)
        wait_for_blocked(study.lab, 2)
    ok(stored.result())
    assert ok(amended.result())["version"] == 2


def test_a_capture_keeps_its_kind_of_file_once_it_has_been_taken():
    old = shipped()["tomato-maturity"]
    body = old.model_dump()
    body["steps"][1]["files"] = "thermal"
    new = Protocol.model_validate(body)
    assert harms(old, new, Usage(steps={"spectrum": 1})) == []
    assert [one.field for one in harms(old, new, Usage(steps={"photo": 1}))] == ["protocol.steps.1.files"]
    assert changes(old, new) == ["Photo: kind of file was photos, is now thermal images"]
