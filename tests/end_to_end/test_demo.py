import re
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.lab import ok
from tests.support.served import ServedLab, environment, finished_run

STUDY = "/studies/citrus-demo"


@pytest.fixture(scope="module")
def demo_folder(tmp_path_factory):
    with ServedLab("demo", tmp_path_factory.mktemp("demo"), workers=1) as demo:
        yield demo


@pytest.fixture
def demo(demo_folder):
    return demo_folder.start()


@pytest.fixture(scope="module")
def api(demo_folder):
    return demo_folder.api(demo_folder.start().command("token", "create", "demo"))


# The script can then lean on nothing of ours, nor on Arrow, which only the server needs.
WITHOUT_OURS = """
import sys
class Absent:
    def find_spec(self, name, *_):
        if name in ("app", "ml", "devices", "pyarrow"):
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, Absent())
"""


def press(tab, label):
    tab.get_by_role("button", name=label, exact=True).click()


def form_with(tab, button):
    return tab.locator("form", has=tab.get_by_role("button", name=button, exact=True))


def test_fruit_wait_at_each_step_and_a_first_run_is_queued(demo, api):
    fruit = ok(api.get(f"{STUDY}/fruit", params={"limit": 1000, "search": "M"}))["items"]
    stages = [one["stage"] for one in fruit]
    assert (len(stages), stages.count("done")) == (240, 192)
    assert set(stages) >= {"registered", "storage", "frost", "equilibration", "grasp", "cut"}
    assert not any(one["deviations"] for one in fruit)
    first_run = ok(api.get(f"{STUDY}/runs"))["items"][-1]
    assert (first_run["recipe"]["models"], first_run["simulated"]) == (["transformer", "auto"], True)


def test_the_manuals_walk_through_goes_from_a_token_to_a_model(demo):
    manual = (Path(__file__).parents[2] / "docs" / "datasets.md").read_text("utf-8")
    script = re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1]
    token = demo.command("token", "create", "demo")
    settings = environment(FRUITLAB_URL=demo.address, FRUITLAB_TOKEN=token, NO_PROXY="127.0.0.1")
    done = subprocess.run(
        [sys.executable, "-c", WITHOUT_OURS + script], env=settings, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert float(done.stdout.split()[-1]) > 0.7


def test_a_new_fruit_goes_from_registration_to_its_heatmap(demo, api, open_tab):
    api.post("/runs/1/cancel")  # The first run would hold the only worker for minutes.
    tab = open_tab(demo.address)
    tab.set_default_timeout(60_000)
    tab.goto(f"{STUDY}/register")
    tab.get_by_label("Name").fill("demo")
    tab.get_by_label("Password").fill(demo.printed(r"Password: (\S+)"))
    press(tab, "Sign in")

    register = form_with(tab, "Register")
    register.get_by_label("Code").fill("007")
    register.get_by_label("Mass").fill("181.5")
    register.get_by_label("Diameter").fill("73")
    register.get_by_label("Group").select_option("frost")
    press(tab, "Register")
    expect(tab.get_by_text("Registered 007.")).to_be_visible()

    tab.goto("/find?code=007")
    fruit_page = tab.url
    now = datetime.now(UTC)
    for hold, hours_ago in (("frost", 37), ("equilibration", 25)):
        move = form_with(tab, "Move")
        move.get_by_role("combobox").select_option(label=f"Into {hold}")
        move.get_by_label("When").fill(f"{now - timedelta(hours=hours_ago):%Y-%m-%dT%H:%M}")
        press(tab, "Move")
        expect(tab.get_by_role("heading", level=1)).to_contain_text(f"In {hold}")
    weighing = form_with(tab, "Save the weighing")
    weighing.get_by_label("Mass before grasp").fill("179")
    weighing.get_by_label("Fruit temperature").fill("22")
    press(tab, "Save the weighing")

    tab.get_by_role("link", name="Take it to the grasp form").click()
    expect(tab.get_by_label("Fruit in the gripper")).to_have_value("007")
    expect(tab.get_by_text("Ready", exact=True)).to_be_visible(timeout=60_000)
    press(tab, "Grasp")
    tab.get_by_text("mm apart").wait_for()
    tab.get_by_role("link", name="See the trial").click()
    for figure in ("The pressure on each cell", "Vibration", "Finger position"):
        expect(tab.get_by_role("img", name=figure).first).to_be_visible()

    tab.goto(fruit_page)
    form_with(tab, "Save the cut").get_by_label("damaged").check()
    press(tab, "Save the cut")
    expect(tab.get_by_text("Recorded the cut of 007.")).to_be_visible()
    fruit = ok(api.get(f"{STUDY}/fruit/007"))
    assert (fruit["stage"], fruit["deviations"], fruit["hold_hours"]["frost"]) == ("done", [], 12)

    tab.get_by_role("link", name="Datasets and runs").click()
    press(tab, "Freeze")
    expect(tab.get_by_role("heading", name="193 rows")).to_be_visible()
    tab.get_by_role("checkbox", name="auto", exact=True).uncheck()
    tab.get_by_role("checkbox", name="transformer", exact=True).check()
    tab.get_by_role("textbox", name="Splits").fill("1")
    tab.get_by_label("Most epochs").fill("3")
    press(tab, "Train")
    # Nothing reloads the page, so this also shows that progress arrives by itself.
    expect(tab.get_by_role("heading", level=1)).to_contain_text("Done", timeout=240_000)
    expect(tab.get_by_role("region", name="Confusion matrix")).to_be_visible()
    expect(tab.get_by_text("These fruit are simulated.")).to_be_visible()
    run = finished_run(api, tab.url.rpartition("/")[2])
    assert [(fit["status"], fit["epochs"]) for fit in run["fits"]] == [("done", 3)]

    tab.goto(fruit_page)
    tab.get_by_role("link", name=re.compile("^Heatmap")).click()
    expect(tab.get_by_role("heading", level=1)).to_have_text(f"007 in run {run['id']}")
    for stream in ("Pressure", "Vibration", "Fused"):
        expect(tab.get_by_role("img", name=f"{stream} attribution").locator("image")).to_be_visible()


def test_ctrl_c_leaves_no_process_and_the_next_start_has_the_data_and_the_login(demo, api):
    ok(api.post(f"{STUDY}/fruit", json={"code": "kept"}))
    before, password = ok(api.get(f"{STUDY}/fruit?limit=1000")), demo.printed(r"Password: (\S+)")
    assert [len(demo.children(kind)) for kind in ("web", "training", "verdicts", "station")] == [1] * 4
    status, family = demo.interrupt()
    assert (status, [process for process in family if process.is_running()]) == (0, [])
    assert ("Traceback" in demo.output, demo.errors) == (False, [])

    assert demo.start().printed(r"Password: (\S+)") == password
    assert ok(api.get(f"{STUDY}/fruit?limit=1000")) == before
    page = demo.visitor().submit("/login", "Sign in", {"name": "demo", "password": password})
    assert "Citrus frost demo" in page.text
