from datetime import datetime

import pytest

from tests.support.lab import ok


@pytest.mark.parametrize("first_call", ["status", "claim"])
def test_a_request_is_void_once_its_station_has_counted_as_offline(lab, study, first_call):
    study.ready_to_grasp("A1")
    request = study.grasp_request("A1")
    [seen_at] = [rig["seen_at"] for rig in ok(study.api.get("/stations")) if rig["id"] == study.station.id]
    lab.clock.offset += datetime.fromisoformat(seen_at) - lab.clock()
    lab.clock.advance(seconds=2)
    ok(study.post("grasps", **request | {"issued_at": lab.clock.ago()}))
    lab.clock.advance(seconds=2)
    if first_call == "status":
        study.station.report()
    assert study.station.claim()["grasp"] is None
    assert "was offline" in ok(study.api.get(f"/grasps/{request['id']}"))["detail"]


def test_an_activation_sent_again_after_a_later_order_is_refused(lab, study):
    def give(command, issued_at):
        study.station.report()
        reply = study.api.post(f"/stations/{study.station.id}/{command}", json={"issued_at": issued_at})
        return reply.status_code, study.station.claim()["command"]

    first = lab.clock.ago()
    assert give("activate", first) == (202, "activate")
    assert give("release", lab.clock.ago()) == (202, "release")
    assert give("activate", first) == (409, None)
