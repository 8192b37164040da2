"""The console in a real browser, with a real station. The simulated gripper's log is the judge."""

import time
from contextlib import contextmanager
from dataclasses import dataclass

import pytest
from playwright.sync_api import Expect

from devices.simulators.rig import Simulation, simulated_rig
from devices.station.station import running_station
from tests.support.lab import eventually, ok
from tests.support.rigs import Enrolled, grasping_study

ORDERS = "**/studies/*/grasps"

expect = Expect()
expect.set_options(timeout=30_000)


@dataclass
class Rig:
    station: Enrolled
    simulation: Simulation
    study: str
    running: object

    @property
    def motions(self):
        return [motion.kind for motion in self.simulation.gripper.motions]

    @property
    def statuses(self):
        return [grasp["status"] for grasp in ok(self.station.api.get(f"{self.study}/grasps"))["items"]]

    def assert_squeezed(self, times):
        """One more grasp goes through first, so that any order still in wait has had its turn."""
        self.station.until_ready()
        assert self.station.ending_of(self.station.request(self.study, "last"))["status"] == "stored"
        assert self.motions == ["close", "open"] * (times + 1)


@pytest.fixture
def hold_s():
    return 0.5


@pytest.fixture
def idle_rig(lab, admin, hold_s, tmp_path):
    station, study = Enrolled(admin.api), grasping_study(admin.api, ["A1", "A2", "last"], hold_s=hold_s)
    with simulated_rig() as simulation:

        @contextmanager
        def running():
            last_seen = station.view["seen_at"]
            with running_station(simulation.rig, lab.address, station.token, tmp_path):
                # For some seconds the server still shows what the station said before it ended.
                eventually(lambda: station.view["seen_at"] != last_seen)
                station.until_ready()
                yield

        yield Rig(station, simulation, study, running)


@pytest.fixture
def rig(idle_rig):
    with idle_rig.running():
        yield idle_rig


@pytest.fixture
def open_console(lab, admin, idle_rig, open_tab):
    def open_one(person=admin, beside=None):
        tab = beside.context.new_page() if beside else open_tab(lab.address, person)
        tab.goto(f"{idle_rig.study}/grasp?station={idle_rig.station.id}")
        return tab

    return open_one


def button(tab, name):
    return tab.get_by_role("button", name=name, exact=True)


def held_up_grasp(tab):
    """Presses Grasp, and keeps the request in the browser until the test lets it go."""
    held = []
    tab.route(ORDERS, lambda route: held.append(route))
    button(tab, "Grasp").click()
    eventually(lambda: tab.wait_for_timeout(10) or held)
    return held[0]


def until_stored(tab):
    expect(tab.locator("#recent .badge")).to_have_text(["Stored"])


@pytest.mark.parametrize("second_click", ["before the reply", "after the reply"])
@pytest.mark.parametrize("hold_s", [2])
def test_a_double_click_moves_the_gripper_once(rig, open_console, second_click):
    tab = open_console()
    if second_click == "before the reply":
        button(tab, "Grasp").evaluate("button => { button.click(); button.click() }")
    else:
        button(tab, "Grasp").click()
        tab.wait_for_url("**grasp=*")
        button(tab, "Grasp").click()
    until_stored(tab)
    rig.assert_squeezed(1)


def test_a_resent_request_moves_the_gripper_once(rig, open_console):
    tab = open_console()
    held = held_up_grasp(tab)
    assert [held.fetch().status for _ in range(2)] == [200, 200]
    until_stored(tab)
    held.continue_()
    expect(tab.locator("#review")).to_contain_text("passed every check")
    rig.assert_squeezed(1)


@pytest.mark.parametrize("second_arrives", ["at once", "after the first grasp"])
def test_two_operators_at_once_move_the_gripper_once(lab, admin, rig, open_console, second_arrives):
    colleague = lab.person("operator")
    ok(admin.api.post(f"{rig.study}/members", json={"name": colleague.name}))
    tabs = [open_console(), open_console(colleague)]
    tabs[1].get_by_label("Fruit in the gripper").fill("A2")
    first, second = map(held_up_grasp, tabs)
    first.continue_()
    if second_arrives == "after the first grasp":
        until_stored(tabs[0])
    second.continue_()
    for tab in tabs:
        until_stored(tab)
    eventually(lambda: sum(tab.get_by_role("alert").count() for tab in tabs) == 1)
    rig.assert_squeezed(1)


def test_a_request_to_an_offline_station_never_fires(idle_rig, open_console):
    tab = open_console()
    button(tab, "Grasp").click()
    expect(tab.get_by_role("alert")).to_contain_text("is offline. Nothing was queued.")
    button(tab, "Stop").click()
    expect(tab.locator("#messages")).to_contain_text("Stop has not reached it")
    with idle_rig.running():
        idle_rig.assert_squeezed(0)


@pytest.mark.parametrize("order", ["Grasp", "Activate"])
def test_an_order_given_just_after_a_station_ended_does_not_fire_as_it_starts(idle_rig, open_console, order):
    tab = open_console()
    tab.on("dialog", lambda dialog: dialog.accept())
    with idle_rig.running():
        pass
    with tab.expect_response(lambda reply: reply.request.method == "POST"):
        button(tab, order).click()
    with idle_rig.running():
        assert set(idle_rig.statuses) <= {"cancelled"}
        idle_rig.assert_squeezed(0)


def test_a_request_that_was_held_up_never_fires(rig, open_console):
    tab = open_console()
    held = held_up_grasp(tab)
    time.sleep(5)
    held.continue_()
    expect(tab.get_by_role("alert")).to_contain_text("held up on its way")
    rig.assert_squeezed(0)


def test_a_console_that_was_slow_to_load_finds_the_servers_time_again(lab, rig, open_console):
    tab = open_console()
    lab.clock.advance(minutes=1)
    clock = tab.locator("#server-time")
    later = lab.clock().isoformat()
    eventually(lambda: clock.get_attribute("datetime") > later)
    rig.station.until_ready()
    button(tab, "Grasp").click()
    until_stored(tab)
    assert rig.motions == ["close", "open"]


@pytest.mark.parametrize("order", ["Stop", "Release"])
def test_a_request_never_fires_after_an_order_that_overtook_it(rig, open_console, order):
    tab = open_console()
    held = held_up_grasp(tab)
    with tab.expect_response(lambda reply: reply.request.method == "POST"):
        button(tab, order).click()
    assert held.fetch().status == 409
    assert (rig.statuses, "close" in rig.motions) == ([], False)


@pytest.mark.parametrize("hold_s", [60])
def test_stop_works_with_ten_tabs_open(rig, open_console):
    # They share one browser profile, and so its six connections to the server.
    first = open_console()
    tabs = [first, *(open_console(beside=first) for _ in range(9))]
    button(first, "Grasp").click()
    for tab in tabs:
        expect(tab.locator("#signals output")).to_contain_text("mm apart")
    button(tabs[-1], "Stop").click()
    expect(first.locator("#review")).to_contain_text("Stop was pressed.")
    expect(first.locator("#health")).to_contain_text("Press Release")
    assert rig.motions == ["close", "stop"]
    button(first, "Release").click()
    expect(first.locator("#health")).to_contain_text("Ready")
    assert rig.motions == ["close", "stop", "open"]


def test_the_map_and_the_trace_draw(rig, open_console):
    tab = open_console()
    pixels = """canvas => {
        const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
        return [...new Uint32Array(data.buffer).entries()].filter(([, colour]) => colour);
    }"""
    canvases = [tab.get_by_role("img", name=name) for name in ("Pressure map", "Vibration trace")]
    assert [canvas.evaluate(pixels) for canvas in canvases] == [[], []]
    button(tab, "Grasp").click()
    until_stored(tab)
    cells, trace = (dict(canvas.evaluate(pixels)) for canvas in canvases)
    # The fruit pressed the middle of the pad, and its knocks swung the film.
    assert (len(cells), cells[14] != cells[0], len(set(cells.values())) > 8) == (36, True, True)
    rows = {place // 600 for place in trace}
    assert min(rows) < 105 < 135 < max(rows)


@pytest.mark.parametrize("ending", ["\n", "\t\n"])
def test_a_scanned_code_replaces_the_fruit_and_starts_nothing(rig, open_console, ending):
    tab = open_console()
    for code in ("A2", "A1", "A2"):
        for key in code + ending:
            tab.keyboard.press({"\n": "Enter", "\t": "Tab"}.get(key, key))
        expect(tab.get_by_label("Fruit in the gripper")).to_have_value(code)
    tab.goto(f"{tab.url}&fruit=A1&reason=It+rolled")
    tab.get_by_label("Reason for the repeat").press("Enter")
    rig.assert_squeezed(0)
