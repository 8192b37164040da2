from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sqlalchemy import select

from app.verdicts import api
from app.verdicts.models import Prediction
from ml.model import load
from ml.signals import Signal
from tests.support.bundles import frozen, npz, series
from tests.support.jobs import work_off
from tests.support.lab import eventually, ok
from tests.support.simulated import grasp_bundle
from tests.support.study import CitrusStudy


@pytest.fixture(scope="module")
def run_id(shared_lab):
    api = shared_lab.person("researcher").api
    run = ok(api.post("/runs", json={"dataset": frozen(api, grasp_bundle(30, hold_s=1))["id"], "splits": 1}))
    work_off(shared_lab)
    return run["id"]


def judged(lab, study, run_id, flags=(), **service):
    ok(study.api.put(f"{study.url}/model", json={"run": run_id, **service}))
    study.ready_to_grasp("A1")
    request = study.grasp_request("A1")
    ok(study.post("grasps", **request))
    ok(study.station.upload(study.station.claim()["grasp"], flags=dict(flags)))
    work_off(lab)
    return request["id"], study.fruit("A1")["trials"][0]["id"]


def predicted(lab, study, run_id, streams):
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(study.api.post, f"/runs/{run_id}/predictions", json={"streams": streams})
        eventually(lambda: work_off(lab) or reply.done())
        return reply.result()


def test_the_console_the_rest_call_and_a_downloaded_model_give_one_verdict(lab, study, run_id):
    grasp_id, trial_id = judged(lab, study, run_id, sure_from=0.5)
    verdict = ok(study.api.get(f"/trials/{trial_id}/verdict"))
    assert verdict["label"] == max(verdict["probabilities"], key=verdict["probabilities"].get)
    console = study.admin.pages.get(f"{study.url}/grasp?grasp={grasp_id}")
    assert console.html.select_one("#verdict strong").text.startswith(verdict["label"])

    stored = ok(study.api.get(f"/trials/{trial_id}"))["streams"]
    streams = {name: {"values": one["values"], "time_s": one["time_s"]} for name, one in stored.items()}
    assert ok(predicted(lab, study, run_id, streams))["probabilities"] == pytest.approx(
        verdict["probabilities"], abs=1e-5
    )

    model = load(study.api.get(f"/runs/{run_id}/model").content)
    sample = {
        name: Signal(np.array(one["values"]), time_s=np.array(one["time_s"])) for name, one in stored.items()
    }
    assert dict(zip(model.classes, model.predict([sample])[0], strict=True)) == pytest.approx(
        verdict["probabilities"], abs=1e-5
    )


def test_below_the_threshold_it_is_unsure_and_the_cutter_sees_no_verdict(lab, study, run_id):
    _, trial_id = judged(lab, study, run_id, sure_from=1)
    assert ok(study.api.get(f"/trials/{trial_id}/verdict"))["label"] is None
    assert study.member("technician", blind=True).api.get(f"/trials/{trial_id}/verdict").status_code == 403
    assert "Verdict" not in study.admin.pages.get(f"/trials/{trial_id}").text
    ok(study.cut("A1"))
    assert "Verdict unsure" in study.admin.pages.get(f"/trials/{trial_id}").text


def test_a_model_of_simulated_fruit_never_judges_real_ones(lab, admin, run_id):
    real = CitrusStudy(lab, admin, simulated=False)
    assert "simulated" in real.api.put(f"{real.url}/model", json={"run": run_id}).json()["detail"]


@pytest.mark.parametrize(
    ("widths", "cause"),
    [
        ({"pressure": 36, "vibration": 1, "opening": 1}, "position, which is missing"),
        ({"pressure": 19, "vibration": 1, "position": 1}, "19 wide"),
    ],
)
def test_signals_that_do_not_fit_the_model_are_refused(lab, study, run_id, widths, cause):
    streams = {name: {"values": [[0] * width] * 5, "rate_hz": 20} for name, width in widths.items()}
    reply = predicted(lab, study, run_id, streams)
    assert (reply.status_code, cause in reply.json()["detail"]) == (422, True), reply.text


def test_a_grasp_that_failed_a_check_gets_no_verdict(lab, study, run_id):
    _, trial_id = judged(lab, study, run_id, flags={"no_contact": "Nothing was touched."})
    verdict = ok(study.api.get(f"/trials/{trial_id}/verdict"))
    assert (verdict["probabilities"], verdict["error"]) == (
        None,
        "The grasp failed a check. Nothing was touched.",
    )


def noise(scale=1.0, rate_hz=20):
    rng, widths = np.random.default_rng(0), {"pressure": 36, "vibration": 1, "position": 1}
    return {
        name: {"values": (scale * rng.random((30, width))).tolist(), "rate_hz": rate_hz}
        for name, width in widths.items()
    }


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("odd", [{"scale": 0}, {"scale": 1e300}, {"rate_hz": 1e300}, {"rate_hz": 1e-300}])
def test_odd_signals_get_probabilities_or_a_refusal(lab, study, run_id, odd):
    reply = predicted(lab, study, run_id, noise(**odd))
    assert reply.status_code == 422 or sum(ok(reply)["probabilities"].values()) == pytest.approx(1)


def test_without_a_predictor_the_call_says_so_and_keeps_nothing(lab, study, run_id, monkeypatch):
    monkeypatch.setattr(api, "_PATIENCE_S", 0.01)
    reply = study.api.post(f"/runs/{run_id}/predictions", json={"streams": noise()})
    assert (reply.status_code, "No predictor" in reply.json()["detail"]) == (503, True)
    with lab.transaction() as work:
        assert work.db.scalar(select(Prediction).filter_by(trial_id=None)) is None


def test_a_model_of_a_narrower_sensor_is_not_put_in_service(lab, study):
    pressure = np.random.default_rng(0).normal(size=(20, 40, 19))
    narrow = frozen(
        study.api, npz(**series(touch=None, touch_rate_hz=None, pressure=pressure, pressure_rate_hz=20))
    )
    run = ok(study.api.post("/runs", json={"dataset": narrow["id"], "splits": 1}))
    work_off(lab)
    study.finish("A1")
    assert "19 wide" in study.api.put(f"{study.url}/model", json={"run": run["id"]}).json()["detail"]
