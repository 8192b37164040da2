"""A station process with haptic films, a balance and a folder, used from a real browser."""

import numpy as np
import pytest
from playwright.sync_api import Expect

from devices.simulators.balance import simulated_balance
from devices.simulators.rig import simulated_rig
from devices.simulators.tomato import Tomato
from tests.support.lab import eventually, ok, unique
from tests.support.rigs import StationProcess, now
from tests.support.study import ScriptedStation

expect = Expect()
expect.set_options(timeout=30_000)

INK = """canvas => {
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  const opaque = [...Array(data.length / 4).keys()].filter((at) => data[4 * at + 3] === 255);
  return [...new Set(opaque.map((at) => data[4 * at]))];
}"""


def tomato_study(api, *, simulated=True):
    protocol = ok(api.get("/protocols"))["tomato-maturity"]
    steps = {step["key"]: step for step in protocol["steps"]}
    steps["touch"]["grasp"] |= {"hold_s": 0.2, "speed_mm_s": 150}
    steps["cut"]["fields"].append({"key": "half_g", "label": "Half", "unit": "g"})
    protocol["steps"] = [steps[key] for key in ("photo", "touch", "cut")]
    slug = unique("tomato")
    ok(api.post("/studies", json={"slug": slug, "name": slug, "protocol": protocol, "simulated": simulated}))
    ok(api.post(f"/studies/{slug}/fruit/bulk", json=[{"code": "T1"}, {"code": "T2"}]))
    return f"/studies/{slug}"


@pytest.fixture(scope="module")
def bench(shared_lab, tmp_path_factory):
    folder, admin = tmp_path_factory.mktemp("bench"), shared_lab.person("admin")
    (folder / "photos").mkdir()
    with simulated_rig() as simulation, simulated_balance("sbi") as balance:
        station = StationProcess(admin.api, shared_lab.address, simulation, folder)
        station.balance, station.photos = balance, folder / "photos"
        station.config.write_text(
            station.config.read_text()
            + f'board.streams = ["haptic"]\nbalance = {{ port = "{balance.config.port}", make = "sbi" }}\n'
            + 'folders = [{ name = "camera", path = "photos", settle_s = 0.1 }]\n'
        )
        station.start()
        try:
            yield station
        finally:
            station.kill()
        # Other tests' pages must not offer its balance for the seconds that it still counts as online.
        ok(
            shared_lab.client("/api/v1/station", headers={"authorization": f"Bearer {station.token}"}).post(
                "/status", json={"simulated": True, "gripper": None}
            )
        )


@pytest.fixture
def tomatoes(admin, bench):
    bench.until_ready()
    return tomato_study(admin.api)


def test_the_console_takes_a_fruit_through_its_four_positions(lab, admin, bench, tomatoes, open_tab):
    tab = open_tab(lab.address, admin)
    tab.goto(f"{tomatoes}/captures")
    row = tab.locator("#folders .lot", has_text=bench.view["name"])
    row.get_by_role("button", name="Connect").click()
    expect(row.get_by_role("button", name="Disconnect")).to_be_visible()
    (bench.photos / "T1_1.jpg").write_bytes(Tomato(1).photo(1))

    tab.goto(f"{tomatoes}/grasp?station={bench.id}")
    for position in range(1, 5):
        expect(tab.locator("#positions")).to_contain_text(f"T1: position {position} of 4 is next.")
        bench.until_ready()
        tab.get_by_role("button", name="Grasp", exact=True).click()
        expect(tab.locator("#review")).to_contain_text(f"T1, position {position} passed every check.")
        if position == 1:
            # The red of each jaw's colour.
            assert {0x00, 0xD5} <= set(tab.get_by_role("img", name="Haptic trace").evaluate(INK))
            expect(tab.get_by_role("img", name="Pressure map")).to_have_count(0)
            tab.get_by_role("link", name="Accept, and turn it to position 2").click()
    expect(tab.locator("#review figcaption")).to_contain_text("Position 1 Position 2 Position 3 Position 4")
    tab.get_by_role("link", name="Accept, and go on").click()
    expect(tab.get_by_label("Fruit in the gripper")).to_have_value("T2")

    eventually(lambda: len(ok(admin.api.get(f"{tomatoes}/fruit/T1"))["trials"]) == 5)
    links = [link for link in ok(admin.api.get(f"{tomatoes}/fruit/T1"))["trials"] if link["step"] == "touch"]
    assert [(link["position"], link["good"]) for link in links] == [(at, True) for at in range(1, 5)]
    [(name, stream)] = ok(admin.api.get(f"/trials/{links[0]['id']}"))["streams"].items()
    assert (name, np.shape(stream["values"])[1]) == ("haptic", 2)
    assert np.diff(stream["time_s"]) == pytest.approx(0.01, abs=1e-5)
    assert [motion.kind for motion in bench.simulation.gripper.motions] == ["close", "open"] * 4


def test_a_station_that_lacks_the_steps_stream_or_a_gripper_is_refused(lab, admin, study):
    tomatoes, station = tomato_study(admin.api), ScriptedStation(lab, admin)
    for gripper, cause in (("open", "gives no haptic stream"), (None, "has no gripper")):
        station.report(gripper)
        order = study.grasp_request("T1", station=station.id)
        assert cause in admin.api.post(f"{tomatoes}/grasps", json=order).json()["detail"]
        assert station.claim()["grasp"] is None
    assert admin.api.post(f"/stations/{station.id}/activate", json={"issued_at": now()}).status_code == 409


def test_a_blind_labeller_fills_a_mass_from_the_balance(lab, admin, bench, tomatoes, open_tab):
    labeller = lab.person("technician")
    ok(admin.api.post(f"{tomatoes}/members", json={"name": labeller.name, "blind": True}))
    tab = open_tab(lab.address, labeller)
    tab.goto(f"{tomatoes}/bench?step=cut&code=T1")
    half, weigh = tab.get_by_role("textbox", name="Half (g)"), tab.get_by_role("button", name="Weigh")
    bench.balance.load_g, bench.balance.unsteady_replies = 61.25, 2
    weigh.click()
    expect(half).to_have_value("61.25")
    expect(half).to_be_focused()
    half.fill("")
    bench.balance.state = "overload"
    weigh.click()
    expect(tab.locator("#reading .cause")).to_contain_text("overloaded")
    expect(half).to_have_value("")


def test_each_request_reads_the_balance_anew_for_those_who_may(lab, admin, bench, tomatoes):
    def weigh(person=admin, study=tomatoes):
        return person.api.post(f"{study}/weighings", json={"station": bench.id})

    bench.balance.state = "stable"
    for bench.balance.load_g in (10.5, 20.25):
        assert ok(weigh())["mass_g"] == bench.balance.load_g
    asked, viewer = len(bench.balance.heard), lab.person("viewer")
    ok(admin.api.post(f"{tomatoes}/members", json={"name": viewer.name}))
    refusals = (
        weigh(viewer),
        weigh(lab.person("technician")),
        weigh(study=tomato_study(admin.api, simulated=False)),
    )
    assert ([reply.status_code for reply in refusals], len(bench.balance.heard)) == ([403, 404, 409], asked)
