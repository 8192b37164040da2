import numpy as np
import pytest

from app.signals.profiles import landmarks
from devices.simulators.instant import record_grasp
from devices.station.messages import GraspSettings, Specimen
from ml.signals import Signal
from tests.support.lab import ok


def test_landmarks_of_a_trial_worked_by_hand():
    pressure = Signal(np.array([[10, 20], [10, 20], [110, 220], [60, 120]]), rate_hz=10)
    position = Signal(np.array([[0], [0], [50], [0]]), rate_hz=10)
    details = {
        "phases": {"closing": 0.15, "holding": 0.2},
        "calibration": {"open_count": 0, "closed_count": 200, "stroke_mm": 80},
    }
    assert landmarks({"pressure": pressure, "position": position}, details) == pytest.approx(
        {"Unloaded pressure (counts)": 15, "Peak pressure (counts)": 150, "Least opening (mm)": 60}
    )


def test_a_trial_unlike_its_group_is_one_click_away(study):
    codes = [f"A{n}" for n in range(12)]
    study.ready_to_grasp(*codes)
    for code in codes[1:]:
        study.grasp(code)
    ok(study.request_grasp("A0"))
    streams = record_grasp(Specimen(seed=1), GraspSettings(hold_s=1)).model_dump()["streams"]
    streams["pressure"]["values"] = (np.array(streams["pressure"]["values"]) * 2).tolist()
    ok(study.station.upload(study.station.claim()["grasp"], streams=streams))
    overview = ok(study.api.get(f"{study.url}/signals"))
    assert [(band["name"], band["n"]) for band in overview["streams"][0]["bands"]] == [("control", 12)]
    assert [one["fruit"] for one in overview["outliers"] if one["stream"] == "pressure"] == ["A0"]
    link = study.admin.pages.get(f"{study.url}/signals").html.find("a", string="A0")
    assert link["href"] == f"/trials/{study.fruit('A0')['trials'][0]['id']}"


def test_reference_grasps_make_the_drift_chart_and_belong_to_no_fruit(lab, study):
    for _ in range(2):
        study.grasp(None, reference=True)
        lab.clock.advance(days=1)
    second, first = ok(study.api.get(f"{study.url}/reference-grasps"))["items"]
    peak = "Peak pressure (counts)"
    assert second["landmarks"][peak] == pytest.approx(first["landmarks"][peak], rel=0.1)
    assert ok(study.api.get(f"/trials/{first['trial']}"))["fruit"] is None
    assert len(study.admin.pages.get(f"{study.url}/signals").html.select("#drift circle")) == 2 * 4
