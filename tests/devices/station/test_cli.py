import subprocess
import sys
from contextlib import contextmanager

import pytest

from devices.station.cli import main

HEAD = 'server = "http://127.0.0.1:1"\ntoken = "secret"\n'


@pytest.fixture
def arguments(server, simulation, tmp_path):
    path = tmp_path / "bench one.toml"
    path.write_text(simulation.config_text(server.url, "secret") + 'state_dir = "."')
    return ["--config", str(path)]


@contextmanager
def holding_process(server, arguments):
    program = "import sys; from devices.station.cli import main; sys.exit(main(sys.argv[1:]))"
    with subprocess.Popen([sys.executable, "-c", program, *arguments]) as process:
        try:
            server.until(lambda: server.status and not server.status.problem)
            server.until_phase(grasp := server.order(hold_s=30), "holding")
            yield process, grasp
        finally:
            process.kill()


def test_after_a_kill_release_needs_no_station_and_the_grasp_is_failed(
    server, arguments, start_station, motions
):
    with holding_process(server, arguments) as (_, grasp):
        assert server.status.simulated
    assert motions() == ["close"]
    assert main(["release", *arguments]) == 0
    with start_station():
        assert "interrupted" in server.until_phase(grasp, "failed").detail
    assert motions() == ["close", "open"]


@pytest.mark.skipif(sys.platform == "win32", reason="terminate() kills at once on Windows")
def test_sigterm_opens_the_gripper_and_says_why(server, arguments, motions):
    with holding_process(server, arguments) as (process, grasp):
        process.terminate()
        assert process.wait(20) == 0
    assert motions() == ["close", "open"]
    assert "shut down" in server.until_phase(grasp, "failed").detail


def test_release_reaches_a_running_station_that_has_no_server(server, station, arguments, motions, capsys):
    server.until_phase(server.order(hold_s=30), "holding")
    server.refuse = lambda path: 503
    assert main(["release", *arguments]) == 0
    assert motions() == ["close", "open"]
    assert capsys.readouterr().out == "The gripper is open.\n"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (None, "Can't read"),
        ("server = ", "not valid TOML"),
        (HEAD, "either both [gripper] and [board], or simulated = true"),
        (HEAD + 'simulated = true\nboard.port = "x"', "either both"),
        (HEAD + 'simulated = true\nboard.port = "x"\ngripper.port = "y"', "a simulator's socket://"),
        (HEAD + 'board.port = "x"\ngripper.port = "x"', "two devices have the port x"),
        (HEAD + '[[instruments]]\nport = "x"\ndriver = "absent:Driver"', "No module named 'absent'"),
        (HEAD + '[[instruments]]\nport = "x"\ndriver = "pathlib:Path"', "subclass of Instrument"),
        (HEAD + '[arm]\nport = "x"\ndialect = "newer"\npick = [1, 2]', "arm.pick: "),
        (HEAD + 'balance.port = "x"', "balance.make: Field required"),
        (HEAD + 'balance = { port = "x", make = "sbi", framing = "9X1" }', "balance.framing: "),
        (HEAD + 'balance = { port = "x", make = "sbi" }', "has no gripper"),
        (HEAD + 'simulated = true\nbalance = { port = "x", make = "sbi" }', "a simulator's socket://"),
        (HEAD + 'folders = [{ name = "a", path = "." }]', "can't be the one with this file"),
        (HEAD + 'folders = [{ name = "a", path = "x" }, { name = "b", path = "./x" }]', "have the path"),
        (HEAD + "simulatd = true", "simulatd: Extra inputs"),
        (HEAD.replace("http://", "") + "simulated = true", "server: "),
        (HEAD.replace("secret", "sé cret") + "simulated = true", "token: "),
        (
            HEAD + 'board.port = "x"\n[gripper]\nport = "y"\ncalibration.open_count = 240',
            "open_count < closed",
        ),
        (HEAD + 'board.port = "x"\ngripper.port = "no-such-port"', "gripper on no-such-port can't be opened"),
        (HEAD + 'simulated = true\nstate_dir = "station.toml"', "station.toml"),
    ],
)
def test_a_bad_set_up_is_one_clear_line(tmp_path, capsys, text, words):
    path = tmp_path / "station.toml"
    if text:
        path.write_text(text, encoding="utf-8-sig")
    assert main(["release", "--config", str(path)]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert words in line


def test_a_simulated_station_needs_only_the_base_dependencies():
    program = """
import sys
sys.modules.update(dict.fromkeys(["PIL", "scipy", "fastapi", "sqlalchemy"]))
from devices.station import cli, messages
from devices.simulators.instant import record_grasp
print(record_grasp(messages.Specimen(seed=1), messages.GraspSettings(), streams=["haptic"]).flags)
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "{}\n"
