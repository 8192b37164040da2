from uuid import uuid4

import pytest

from devices.simulators.rig import BINS, simulated_rig
from devices.station.station import running_station
from tests.support.bundles import frozen
from tests.support.jobs import work_off
from tests.support.lab import eventually, ok
from tests.support.simulated import grasp_bundle


@pytest.fixture
def serving(lab, study):
    dataset = frozen(study.api, grasp_bundle(20, hold_s=1))
    run = ok(
        study.api.post("/runs", json={"dataset": dataset["id"], "splits": 1, "models": ["auto:position"]})
    )
    work_off(lab)
    ok(study.api.put(f"{study.url}/model", json={"run": run["id"], "sure_from": 0}))
    work_off(lab)
    return study


def order(study, **more):
    return {"station": study.station.id, "issued_at": study.lab.clock().isoformat(), **more}


def arm(study):
    return study.post("sorting", **order(study, armed=True))


def sorting(study):
    return ok(study.api.get(f"{study.url}/sorting?station={study.station.id}"))


def test_fruit_are_numbered_as_they_come_and_only_while_it_is_armed(lab, serving):
    station, pages = serving.station, serving.admin.pages
    station.report()
    assert serving.post("sorting/grasps", **order(serving, id=str(uuid4()))).status_code == 409
    console = pages.submit(f"{serving.url}/grasp?station={station.id}", "Arm sorting")
    for code in ("S0001", "S0002"):
        station.report()
        form = pages.get(str(console.reply.url))
        console, _ = (pages.submit(form, "Sort the next fruit") for _ in range(2))
        ok(station.upload(station.claim()["grasp"]))
        work_off(lab)
        assert pages.get(str(console.reply.url)).html.select_one("#verdict")
        assert (len(serving.fruit(code)["trials"]), station.report()["work"]) == (1, False)
    assert ok(serving.api.get(f"{serving.url}/board"))["unallocated"] == 0
    assert serving.post("allocations").status_code == 422


@pytest.mark.parametrize("fault", ["stop", "gripper", "flag", "silence", "model"])
def test_any_fault_disarms_it_for_good(lab, serving, fault):
    station = serving.station
    station.report()
    assert ok(arm(serving))["armed"]
    if fault == "stop":
        ok(serving.api.post(f"/stations/{station.id}/stop"))
    elif fault == "gripper":
        station.report("fault")
    elif fault == "flag":
        ok(serving.post("sorting/grasps", **order(serving, id=str(uuid4()))))
        ok(station.upload(station.claim()["grasp"], flags={"no_contact": "Nothing was touched."}))
    elif fault == "silence":
        lab.clock.advance(seconds=10)
    else:
        ok(serving.api.delete(f"{serving.url}/model"))
    station.report()
    assert not sorting(serving)["armed"] and sorting(serving)["disarmed_because"]
    assert serving.post("sorting/grasps", **order(serving, id=str(uuid4()))).status_code == 409


def test_an_arm_takes_the_fruit_to_the_bin_of_its_verdict(lab, serving, tmp_path):
    protocol = ok(serving.api.get(serving.url))["protocol"]
    next(step for step in protocol["steps"] if step["key"] == "grasp")["grasp"]["hold_s"] = 1
    ok(serving.api.put(f"{serving.url}/protocol", json={"version": 1, "protocol": protocol}))
    with (
        simulated_rig(with_arm=True) as rig,
        running_station(rig.rig, lab.address, serving.station.token, tmp_path),
    ):
        eventually(lambda: arm(serving).is_success)
        ok(serving.post("sorting/grasps", **order(serving, id=str(uuid4()))))
        eventually(lambda: work_off(lab))
        assert sorting(serving)["disarmed_because"] is None
        eventually(lambda: ok(serving.api.get(f"{serving.url}/grasps"))["items"][0]["status"] == "binned")
        eventually(lambda: len(rig.arm.motions) == 4)
        verdict = ok(serving.api.get(f"/trials/{serving.fruit('S0001')['trials'][0]['id']}/verdict"))
        poses = rig.rig.arm.poses
        route = [poses["grasp"], BINS[verdict["label"]], poses["grasp"], poses["pick"]]
        assert [tuple(motion.joints) for motion in rig.arm.motions] == route
        assert [motion.kind for motion in rig.gripper.motions] == ["close", "open"] * 2
        assert sorting(serving)["armed"]


def report_with_an_arm(study):
    status = {"simulated": True, "gripper": "open", "bins": ["damaged", "normal", "unsure"]}
    return ok(study.station.api.post("/status", json=status))


def stay_online(study, seconds):
    for _ in range(seconds // 2):
        study.lab.clock.advance(seconds=2)
        report_with_an_arm(study)


def begin_sorting(study):
    report_with_an_arm(study)
    ok(arm(study))
    ok(study.post("sorting/grasps", **order(study, id=str(uuid4()))))
    return study.station.claim()["grasp"]


@pytest.mark.parametrize(("delay_s", "is_binned"), [(8, True), (40, False)])
def test_a_trial_that_comes_late_moves_no_arm(lab, serving, delay_s, is_binned):
    grasp = begin_sorting(serving)
    stay_online(serving, delay_s)
    ok(serving.station.upload(grasp))
    work_off(lab)
    assert (report_with_an_arm(serving)["work"], sorting(serving)["armed"]) == (is_binned, is_binned)


def test_a_late_report_of_the_bin_does_not_arm_it_again(lab, serving):
    ok(serving.station.upload(begin_sorting(serving)))
    work_off(lab)
    to_bin = serving.station.claim()["grasp"]
    stay_online(serving, 40)
    assert not sorting(serving)["armed"]
    serving.station.api.post(f"/grasps/{to_bin['id']}/progress", json={"phase": "binned"}).raise_for_status()
    assert not sorting(serving)["armed"]


def test_disarming_voids_a_waiting_order_and_an_arming_that_it_overtook(lab, serving):
    ok(serving.station.upload(begin_sorting(serving)))
    work_off(lab)
    held_up = order(serving, armed=True)
    lab.clock.advance(seconds=1)
    ok(serving.post("sorting", **order(serving, armed=False)))
    assert serving.station.claim()["grasp"] is None
    assert serving.post("sorting", **held_up).status_code == 409
