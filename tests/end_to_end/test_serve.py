import re
import socket
from pathlib import Path
from statistics import mean

import pytest
from playwright.sync_api import expect

from tests.support.bundles import frozen, npz, series
from tests.support.lab import eventually, every, ok
from tests.support.served import ServedLab, finished_run, free_port, fruitlab

PASSWORD = "ten or more letters"


@pytest.fixture(scope="module")
def lab_folder(tmp_path_factory):
    with ServedLab("serve", tmp_path_factory.mktemp("serve"), workers=2) as served:
        yield served


@pytest.fixture
def served(lab_folder):
    return lab_folder.start()


@pytest.fixture(scope="module")
def api(lab_folder):
    lab_folder.start().command("user", "add", "scripts", "--role", "researcher", "--role", "technician")
    return lab_folder.api(lab_folder.command("token", "create", "scripts"))


def only_line(done):
    assert (done.returncode, done.stdout) == (1, "")
    [line] = done.stderr.splitlines()
    return line


def test_the_printed_link_makes_the_first_admin_once(served):
    link, visitor = served.printed(r"one-time link: (\S+)"), served.visitor()
    visitor.submit(link, "Set the password and sign in", {"name": "first", "password": PASSWORD})
    assert "first admin" in visitor.get("/users").text
    assert served.visitor().get(link).status == 404


def test_users_and_tokens_are_made_while_the_lab_runs(served, api):
    assert ok(api.get("/me"))["roles"] == ["researcher", "technician"]
    again = fruitlab("user", "add", "Scripts", "--role", "admin", "--data-dir", served.data_dir)
    assert only_line(again) == "fruitlab: There is already a user called Scripts."


def test_a_port_in_use_is_one_line(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        line = only_line(fruitlab("serve", "--port", port, "--data-dir", tmp_path / "lab"))
    assert line.startswith(f"fruitlab: Cannot listen on port {port} of 127.0.0.1: ")
    assert not (tmp_path / "lab").exists()


def test_an_unreachable_database_is_one_line_without_its_password(tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"postgresql://lab:hunter2@127.0.0.1:{deaf.getsockname()[1]}/lab"
        line = only_line(fruitlab("serve", "--port", free_port(), "--data-dir", tmp_path, DATABASE_URL=url))
    assert line.startswith("fruitlab: Cannot use the database at 127.0.0.1: ")
    assert "hunter2" not in line


def test_a_folder_is_served_once(served):
    line = only_line(fruitlab("serve", "--port", free_port(), "--data-dir", served.data_dir))
    assert line.endswith(f"is already running, at {served.address}.")
    assert served.visitor().client.get("/healthz").json() == {"status": "ok"}


def test_ctrl_c_leaves_no_process_and_commands_work_without_the_server(served, api):
    status, family = served.interrupt()
    assert (status, [process for process in family if process.is_running()]) == (0, [])

    link = served.command("user", "add", "offline", "--role", "admin")
    token = served.command("token", "create", "offline")
    assert not (served.data_dir / "postgres" / "data" / "postmaster.pid").exists()
    demo = fruitlab("demo", "--port", served.port, "--data-dir", served.data_dir)
    assert only_line(demo).startswith("fruitlab: This is a real lab")

    assert ok(served.start().api(token).get("/me"))["name"] == "offline"
    assert "Welcome, offline" in served.visitor().get(link).text
    assert ok(api.get("/me"))["name"] == "scripts"


def test_real_tactile_data_is_learned_and_the_web_server_stays_light(
    served, api, shared_data, open_tab, record_property
):
    with (shared_data / "tactile-biotac-slide20" / "bundle.npz").open("rb") as bundle:
        dataset = frozen(api, bundle)
    assert (dataset["rows"], len(dataset["classes"]), dataset["simulated"]) == (1000, 20, False)
    assert len(api.get(f"/datasets/{dataset['id']}/download").content) == dataset["bundle_bytes"]
    recipe = {"dataset": dataset["id"], "models": ["transformer"]}
    started = [ok(api.post("/runs", json=recipe | {"seed": seed}))["id"] for seed in (0, 1, 2)]
    runs = [finished_run(api, run_id, within_s=900) for run_id in started]
    assert [(run["status"], len(run["fits"])) for run in runs] == [("done", 1)] * 3
    accuracies = [run["results"][0]["accuracy"]["mean"] for run in runs]
    record_property("accuracies", accuracies)
    # The set was recorded class by class.
    assert "grasp order" in [one["name"] for one in runs[0]["confounds"] if one["tripped"]]

    tab = open_tab(served.address)
    tab.goto(served.command("user", "link", "scripts"))
    tab.get_by_label("Password").fill(PASSWORD)
    tab.get_by_role("button", name="Set the password and sign in").click()
    tab.wait_for_url(f"{served.address}/")
    for run_id in started:
        tab.goto(f"/runs/{run_id}")
        expect(tab.get_by_role("img", name="Fused attribution").locator("image")).to_be_visible()
    tab.get_by_role("region", name="Predictions").get_by_role("link").first.click()
    expect(tab.get_by_role("heading", name="Prediction")).to_be_visible()
    expect(tab.get_by_role("img", name="Fused attribution").locator("image")).to_be_visible()
    assert len(every(api, f"/runs/{started[0]}/rows")) == 1000

    [web] = served.children("web")
    peak_mb = (
        int(re.search(r"VmHWM:\s+(\d+) kB", Path(f"/proc/{web.pid}/status").read_text())[1]) * 1024 / 1e6
    )
    record_property("web_peak_mb", peak_mb)
    assert mean(accuracies) >= 0.94
    assert peak_mb < 250
    assert not maps_tensorflow(web)
    assert any(map(maps_tensorflow, served.children("training")))


def maps_tensorflow(process):
    return any("tensorflow" in mapped.path for mapped in process.memory_maps())


def test_one_worker_and_two_give_the_same_numbers(served, api):
    dataset = frozen(api, npz(**series()))
    recipe = {"dataset": dataset["id"], "models": ["cnn", "auto"], "splits": 3, "max_epochs": 5}

    def rows():
        run = finished_run(api, ok(api.post("/runs", json=recipe))["id"])
        return [every(api, f"/runs/{run['id']}/rows?model={model}") for model in recipe["models"]]

    on_two, second = rows(), served.children("training")[1]
    second.suspend()
    try:
        assert rows() == on_two
    finally:
        second.resume()


def test_the_fit_of_a_killed_worker_is_taken_up_again(served, api):
    recipe = {"dataset": frozen(api, npz(**series()))["id"], "models": ["cnn"], "splits": 1}
    run_id = ok(api.post("/runs", json=recipe | {"max_epochs": 200, "patience": 200}))["id"]
    workers = served.children("training")
    eventually(lambda: ok(api.get(f"/runs/{run_id}"))["status"] == "running", within_s=120)
    for worker in workers:
        worker.kill()
    assert ok(api.get(f"/runs/{run_id}"))["status"] == "running"
    run = finished_run(api, run_id)
    assert (run["status"], run["fits"][0]["epochs"]) == ("done", 200)
    assert len(set(served.children("training")) - set(workers)) == 2
