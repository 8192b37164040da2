import pytest

from tests.support.lab import ok
from tests.support.study import CitrusStudy, ScriptedStation


@pytest.fixture(autouse=True)
def waiting_fruit(study):
    study.ready_to_grasp("A1", "A2")


def status_of(study, grasp):
    return ok(study.api.get(f"/grasps/{grasp['id']}"))["status"]


def claimed(study, code="A1"):
    ok(study.request_grasp(code))
    return study.station.claim()["grasp"]


def report(study, order, phase, **more):
    ok(study.station.api.post(f"/grasps/{order['id']}/progress", json={"phase": phase, **more}))


def stop(study):
    ok(study.api.post(f"/stations/{study.station.id}/stop"))


def assert_conflict(reply, cause):
    assert (reply.status_code, cause in reply.text) == (409, True), reply.text


def test_a_grasp_passes_its_phases_and_never_goes_back(study):
    grasp = ok(study.request_grasp("A1"))
    order = study.station.claim()["grasp"]
    seen = [grasp["status"], status_of(study, grasp)]
    for phase in ("closing", "holding", "closing", "opening"):
        report(study, order, phase)
        seen.append(status_of(study, grasp))
    ok(study.station.upload(order))
    report(study, order, "failed")
    seen.append(status_of(study, grasp))
    assert seen == ["requested", "claimed", "closing", "holding", "holding", "opening", "stored"]
    assert study.fruit("A1")["next_step"] == "cut"


def test_a_request_or_a_trial_sent_twice_counts_once(study):
    request = study.grasp_request("A1")
    ok(study.post("grasps", **request))
    order = study.station.claim()["grasp"]
    assert ok(study.post("grasps", **request))["status"] == "claimed"
    assert study.station.claim()["grasp"] is None
    for _ in range(2):
        ok(study.station.upload(order))
    assert ok(study.post("grasps", **request))["status"] == "stored"
    assert (study.station.claim()["grasp"], len(study.fruit("A1")["trials"])) == (None, 1)
    assert_conflict(study.post("grasps", **request | {"fruit": "A2"}), "belongs to another grasp")


def test_a_station_takes_one_grasp_at_a_time(study):
    claimed(study)
    assert_conflict(study.request_grasp("A2"), "is busy")


def test_a_fruit_is_in_one_gripper_at_a_time(lab, study):
    other = ScriptedStation(lab, study.admin)
    other.report()
    ok(study.request_grasp("A1"))
    assert_conflict(study.request_grasp("A1", station=other.id), "is being grasped")


def test_an_unclaimed_request_expires_and_frees_the_fruit(lab, study):
    grasp = ok(study.request_grasp("A1"))
    lab.clock.advance(seconds=6)
    assert (study.station.claim()["grasp"], status_of(study, grasp)) == (None, "cancelled")
    study.grasp("A1")
    assert study.fruit("A1")["deviations"] == []


@pytest.mark.parametrize(("age_s", "cause"), [(6, "held up on its way"), (-60, "ahead of the server")])
def test_a_request_must_be_fresh(lab, study, age_s, cause):
    assert_conflict(study.request_grasp("A1", issued_at=lab.clock.ago(seconds=age_s)), cause)
    assert study.station.claim()["grasp"] is None


def test_stop_voids_what_is_pending_and_what_is_still_on_its_way(study):
    pending, on_its_way = ok(study.request_grasp("A1")), study.grasp_request("A2")
    stop(study)
    assert_conflict(study.post("grasps", **on_its_way), "Stop was pressed")
    assert (study.station.claim()["grasp"], status_of(study, pending)) == (None, "cancelled")
    assert study.station.report() == {"stops": 1, "work": False}


def test_release_is_handed_out_once_and_stop_voids_it(lab, study):
    def release():
        study.station.report("closed")
        ok(study.api.post(f"/stations/{study.station.id}/release", json={"issued_at": lab.clock.ago()}))

    release()
    assert [study.station.claim()["command"] for _ in range(2)] == ["release", None]
    release()
    stop(study)
    assert study.station.claim()["command"] is None


@pytest.mark.parametrize(("moved", "next_request"), [(False, 202), (True, 422)])
def test_a_stopped_grasp_counts_as_a_squeeze_only_if_the_gripper_moved(study, moved, next_request):
    order = claimed(study)
    for _ in range(2):
        report(study, order, "cancelled", moved=moved)
    assert (status_of(study, order), study.request_grasp("A1").status_code) == ("cancelled", next_request)


def test_silence_after_a_claim_ends_as_unknown_and_is_not_retried(lab, study):
    order = claimed(study)
    lab.clock.advance(minutes=1)
    assert (status_of(study, order), study.station.claim()["grasp"]) == ("unknown", None)
    assert "squeezed 2 times" in study.request_grasp("A1").text


def test_a_trial_that_arrives_after_the_cut_is_stored_and_dated_by_its_claim(lab, study):
    order = claimed(study)
    lab.clock.advance(hours=2)
    ok(study.cut("A1", reason="The station is down"))
    ok(study.station.upload(order))
    fruit = study.fruit("A1")
    assert (status_of(study, order), fruit["stage"], fruit["deviations"]) == ("stored", "done", [])
    times = {event["kind"]: event["at"] for event in ok(study.api.get(f"/fruit/{fruit['id']}/events"))}
    assert times["squeezed"] == times["captured"] != times["recorded"]


def test_a_flagged_trial_is_kept_and_does_not_count(study):
    ok(study.station.upload(claimed(study), flags={"no_contact": "The fingers met nothing."}))
    fruit = study.fruit("A1")
    assert ([trial["good"] for trial in fruit["trials"]], fruit["next_step"]) == ([False], "grasp")


def test_nothing_is_queued_for_a_station_that_is_offline_or_closed(lab, study):
    request = study.grasp_request("A1")
    study.station.report("closed")
    assert_conflict(study.post("grasps", **request), "Press Release")
    lab.clock.advance(minutes=1)
    assert_conflict(study.post("grasps", **request | {"issued_at": lab.clock.ago()}), "is offline")
    assert ok(study.api.get(f"{study.url}/grasps"))["items"] == []


def test_simulated_data_cannot_enter_a_study_of_real_fruit(lab, study):
    real = CitrusStudy(lab, study.admin, simulated=False)
    real.ready_to_grasp("A1")
    study.station.report()
    assert_conflict(real.request_grasp("A1", station=study.station.id), "is a simulated rig")
    order = claimed(real)
    assert order["specimen"] is None
    assert_conflict(real.station.upload(order, simulated=True), "can't be mixed")
    assert real.fruit("A1")["trials"] == []


def test_a_station_cannot_touch_the_grasp_of_another(lab, study):
    order = claimed(study)
    assert ScriptedStation(lab, study.admin).upload(order).status_code == 404
    assert status_of(study, order) == "claimed"
