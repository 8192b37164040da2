from tests.support.lab import ok


def test_a_nul_in_a_station_s_text_loses_neither_its_report_nor_its_trial(study):
    study.ready_to_grasp("A1")
    ok(study.request_grasp("A1"))
    order, api = study.station.claim()["grasp"], study.station.api
    ok(api.post("/status", json={"simulated": True, "gripper": "open", "problem": "a\0b"}))
    ok(api.post(f"/grasps/{order['id']}/progress", json={"phase": "failed", "detail": "a\0b"}))
    ok(study.station.upload(order, firmware="v1\0", flags={"a\0": "b\0"}))
    assert len(study.fruit("A1")["trials"]) == 1


def test_a_lab_s_own_instrument_is_kept_even_if_it_is_named_as_a_board_s_sensor(study):
    study.ready_to_grasp("A1")
    ok(study.request_grasp("A1"))
    readings = {"time_s": [0, 1], "values": [[1], [2]]}
    ok(
        study.station.upload(
            study.station.claim()["grasp"], streams={"position": readings, "haptic": readings}
        )
    )
    [link] = study.fruit("A1")["trials"]
    assert ok(study.api.get(f"/trials/{link['id']}"))["streams"].keys() == {"position", "haptic"}
