import json
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

import numpy as np
import pytest

from app.ingest import sending
from tests.support.bundles import npz, send_bundle, series
from tests.support.captures import FileStudy
from tests.support.lab import ok
from tests.support.study import CitrusStudy


def pressure(seed, cells=36):
    return np.random.default_rng(seed).integers(0, 1000, (8, cells), np.int16)


def grasp(code, seed, cells=36, **more):
    streams = {"pressure": {"values": pressure(seed, cells).tolist(), "rate_hz": 100}}
    return {"fruit": code, "streams": streams} | more


def send(study, sent, **how):
    if isinstance(sent, bytes):
        return study.api.post(f"{study.url}/trials/import", files={"file": sent}, params=how)
    return study.api.post(f"{study.url}/trials{'/bulk' * isinstance(sent, list)}", json=sent, params=how)


def grasps(codes, seeds, **more):
    return npz(fruit=codes, pressure=[pressure(seed) for seed in seeds], pressure_rate_hz=100, **more)


def listed(study, **wanted):
    return ok(study.api.get(f"{study.url}/trials", params=wanted))


def faults(reply):
    assert reply.status_code == 422, reply.text
    return [(error.get("row"), error["field"]) for error in reply.json()["errors"]]


def test_a_trial_is_stored_once_whether_it_comes_as_json_or_npz_and_joins_a_dataset(study):
    study.ready_to_grasp("A1", "A2")
    [first] = ok(send(study, grasp("a1", 1, fields={"probe": "left"})))["trials"]
    again = ok(send(study, grasps(["A2", "A1", "A2"], [2, 1, 2], field_depth=[0.5, np.nan, 0.5])))
    assert (again["stored"], again["known"], again["trials"]) == (1, 2, [first + 1, first, first + 1])
    trial = ok(study.api.get(f"/trials/{first}"))
    assert (trial["fruit"], trial["good"], trial["fields"]) == ("A1", True, {"probe": "left"})
    assert trial["streams"]["pressure"]["values"] == pressure(1).tolist()
    assert trial["streams"]["pressure"]["time_s"][1] == 0.01
    assert study.fruit("A2")["next_step"] == "cut"
    for code in ("A1", "A2"):
        ok(study.cut(code))
    assert ok(study.post("datasets"))["rows"] == 2


def test_the_same_trial_from_several_clients_at_once_is_stored_once(study):
    study.ready_to_grasp("A1")
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(lambda _: ok(send(study, grasp("A1", 1))), range(4)))
    assert sorted(reply["stored"] for reply in replies) == [0, 0, 0, 1]
    assert len(study.fruit("A1")["trials"]) == 1


def test_a_bulk_with_bad_rows_names_each_and_stores_nothing(study, monkeypatch):
    monkeypatch.setattr(sending, "_ROWS_AT_A_TIME", 2)
    study.ready_to_grasp("A1", "A2", "A3")
    study.register("B1")
    tomorrow = study.lab.clock.ago(days=-1)
    image = {"pressure": {"values": [[[1]], [[2]]]}}
    rows = [
        grasp("A1", 1),
        grasp("Z9", 2),
        grasp("A2", 1),
        grasp("A2", 3, cells=19),
        grasp("A2", 4, position=2),
        grasp("A2", 5, captured_at=tomorrow),
        grasp("B1", 6),
        grasp("A2", 7, streams={"sound": {"values": [[1], [2]], "rate_hz": 1}}),
        grasp("A2", 8, streams=image),
        grasp("A2", 9, fields={"mass_g": -1}),
        grasp("A3", 10),
    ]
    reply = send(study, rows)
    fields = [
        "fruit",
        "streams",
        "streams",
        "position",
        "captured_at",
        "reason",
        "streams",
        "streams",
        "mass_g",
    ]
    assert list(dict.fromkeys(faults(reply))) == list(enumerate(fields, 2))
    assert "copy of what came for A1" in reply.text
    assert "Its pressure has 19 channels, and the study's earlier ones have 36" in reply.text
    assert listed(study)["items"] == study.fruit("A1")["trials"] == []

    ok(send(study, [rows[0], rows[6], rows[-1]], reason="From the old rig"))
    assert {one["reason"] for one in study.fruit("B1")["deviations"]} == {"From the old rig"}


def test_a_trial_must_be_like_those_of_the_station_unless_they_are_excluded(study):
    study.ready_to_grasp("A1", "A2")
    study.grasp("A1")
    assert faults(send(study, grasp("A2", 1, cells=19))) == [(1, "streams")]
    [link] = study.fruit("A1")["trials"]
    ok(
        study.api.post(
            f"/trials/{link['id']}/correction", json={"change": "exclude", "reason": "The wrong pad"}
        )
    )
    assert ok(send(study, grasp("A2", 1, cells=19)))["stored"] == 1


def test_a_late_grasp_is_dated_before_the_cut_and_a_repeat_after_the_first(study):
    study.ready_to_grasp("A1")
    ok(study.cut("A1", reason="Its grasp is on another machine"))
    study.lab.clock.advance(days=3)
    ids = ok(send(study, grasp("A1", 1)))["trials"]
    repeat = ok(send(study, grasp("A1", 2, captured_at=study.lab.clock.ago(hours=1))))
    assert "repeat" in repeat["remarks"][0]
    fruit = study.fruit("A1")
    assert ([link["id"] for link in fruit["trials"]], fruit["deviations"]) == (ids + repeat["trials"], [])
    events = ok(study.api.get(f"/fruit/{fruit['id']}/events"))
    cut, first, second = (datetime.fromisoformat(event["at"]) for event in events[-3:])
    assert first == second == cut - timedelta(milliseconds=1)


def test_simulated_trials_never_enter_a_real_study(lab, admin):
    study = CitrusStudy(lab, admin, simulated=False)
    study.ready_to_grasp("A1")
    for sent in (grasp("A1", 1, simulated=True), grasps(["A1"], [1], meta=json.dumps({"simulated": True}))):
        assert faults(send(study, sent)) == [(1, "simulated")]
    assert send(study, b"no npz").status_code == 422
    assert study.member("viewer").api.post(f"{study.url}/trials", json=grasp("A1", 1)).status_code == 403


@pytest.mark.parametrize(
    "changes",
    [
        {"pressure": np.array([{"a": 1}], object)},
        {"pressure": np.full((1, 8, 36), np.nan)},
        {"fruit": None},
        {"captured_unix_s": [1.7e12]},
    ],
)
def test_the_rules_of_a_bundle_hold(study, changes):
    arrays = {"fruit": ["A1"], "pressure": [pressure(1)], "pressure_rate_hz": 100} | changes
    study.register("A1")
    sent = npz(**{key: value for key, value in arrays.items() if value is not None})
    assert faults(send(study, sent)) == [(None, *changes)]


def test_a_row_with_streams_of_several_steps_gives_a_trial_of_each(lab, admin):
    study, rng = FileStudy(lab, admin, "tomato-maturity", ["T1"]), np.random.default_rng(0)
    arrays = {"fruit": ["T1", "T1"], "field_position": [3, 1], "spectrum_wavelength_nm": [400, 500, 600]}
    arrays |= {"image": rng.integers(0, 255, (2, 4, 4, 3), np.uint8), "spectrum": rng.uniform(0.2, 1, (2, 3))}
    assert faults(send(study, npz(**arrays), step="photo")) == [(1, "streams"), (2, "streams")]
    ok(send(study, npz(**arrays), quantity="ratio"))
    places = [(one["step"], one["position"]) for one in listed(study)["items"]]
    assert places == [("photo", 3), ("spectrum", 3), ("photo", 1), ("spectrum", 1)]
    photo = {"fruit": "T1", "position": 3, "streams": {"image": {"values": arrays["image"][0].tolist()}}}
    assert ok(send(study, photo))["known"] == 1
    assert faults(send(study, photo | {"position": None})) == [(1, "position")]
    photo["streams"]["image"]["values"][0][0][0] = 256
    assert faults(send(study, photo)) == [(1, "streams.image")]
    other_grid = npz(
        fruit=["T1"], field_position=[2], spectrum=[[0.5, 0.4, 0.3]], spectrum_wavelength_nm=[400, 500, 700]
    )
    assert "not those of the study's earlier spectra" in send(study, other_grid, quantity="ratio").text


def test_a_bundle_sent_to_the_study_that_it_made_is_known(admin):
    bundle = npz(**series())
    url = f"/studies/{ok(send_bundle(admin.api, bundle))['slug']}"
    reply = ok(admin.api.post(f"{url}/trials/import", files={"file": bundle}))
    assert (reply["stored"], reply["known"], reply["remarks"]) == (0, 20, [])


def test_the_list_is_paged_while_others_write_and_follows_a_trial_to_its_right_fruit(study):
    study.ready_to_grasp("A1", "A2", "A3", "A4")
    ids = ok(send(study, grasps(["A1", "A2", "A3"], [1, 2, 3])))["trials"]
    first = listed(study, limit=2)
    moved = {"change": "move", "fruit": "A4", "reason": "A wrong label"}
    ok(study.api.post(f"/trials/{ids[2]}/correction", json=moved))
    ids += ok(send(study, grasp("A3", 4)))["trials"]
    second = listed(study, limit=2, cursor=first["next"])
    found = [(one["id"], one["fruit"]) for one in first["items"] + second["items"]]
    assert (found, second["next"]) == (list(zip(ids, ["A1", "A2", "A4", "A3"], strict=True)), None)
    assert [one["streams"] for one in listed(study, fruit="A4")["items"]] == [{"pressure": [8, 36]}]
