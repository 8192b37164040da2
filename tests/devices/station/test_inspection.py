import pytest
from serial.tools import list_ports
from serial.tools.list_ports_common import ListPortInfo

from devices.simulators.balance import simulated_balance
from devices.station import inspection
from devices.station.cli import main


@pytest.fixture
def with_arm():
    return True


@pytest.fixture
def check(server, simulation, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(list_ports, "comports", list)
    monkeypatch.setattr(inspection, "_LISTEN_S", 0.3)

    def run(*, token="secret", poses="", without="\0"):
        arm = f'state_dir = "."\n[arm]\nport = "{simulation.rig.arm.port}"\ndialect = "newer"\n{poses}'
        text = simulation.config_text(server.url, token).replace(without, "") + arm
        (path := tmp_path / "station.toml").write_text(text)
        return main(["check", "--config", str(path)]), capsys.readouterr().out.splitlines()[1:]

    yield run
    assert simulation.gripper.motions == simulation.arm.motions == []


def test_a_sound_rig_passes_and_the_server_is_not_told_of_a_station(check, server):
    code, lines = check(poses="pick = [0, 0, 90, 0, 90, 0]\ngrasp = [9, 0, 90, 0, 90, 0]")
    assert code == 0
    assert [line.split(":")[0] for line in lines] == [
        f"ok      {name}" for name in ("server", "gripper", "board", "arm")
    ]
    assert "pressure at 20 Hz and vibration at 200 Hz" in lines[2] and server.status is None


def test_each_problem_has_its_line(check, simulation):
    simulation.inject("gripper_fault")
    simulation.inject("stuck_cell")
    code, lines = check(token="wrong")
    words = ["token", "too much current", "row 3, column 4", "[0.000, 0.000, 90.000, 0.000, 90.000, 0.000]"]
    assert code == 1
    assert [line[:7] == "PROBLEM" and each in line for line, each in zip(lines, words, strict=True)] == [
        True
    ] * 4


def test_a_simulator_cannot_pass_for_a_real_board(check):
    assert "is a simulator. Add simulated = true" in check(without="simulated = true")[1][2]


def test_the_devices_of_a_running_station_are_left_alone(check, station):
    code, lines = check()
    assert (code, lines[1:]) == (
        1,
        ["PROBLEM devices: A running station holds them. End it, and check again."],
    )


def test_with_no_configuration_ports_are_named_but_not_opened(monkeypatch, tmp_path, capsys):
    ports = [ListPortInfo(name, skip_link_detection=True) for name in ("COM3", "COM4", "COM10")]
    ports[0].vid, ports[1].vid = 0x0403, 0x2341
    monkeypatch.setattr(list_ports, "comports", lambda: ports)
    monkeypatch.setattr("serial.serial_for_url", lambda *_, **__: pytest.fail("a port was opened"))
    monkeypatch.chdir(tmp_path)
    assert main(["check"]) == 1
    out, err = capsys.readouterr()
    gripper, board, other = out.splitlines()
    assert "gripper" in gripper and "sensor board" in board and "COM10: n/a; not recognised" in other
    assert "Can't read station.toml" in err


def test_a_station_with_no_gripper_has_its_folders_and_its_balance_checked(server, tmp_path, capsys):
    (tmp_path / "spectra").mkdir()
    for name in ("T1_1.TXT", "T1_1.raw8", ".T1_2.txt"):
        (tmp_path / "spectra" / name).touch()
    with simulated_balance("and") as balance:
        (path := tmp_path / "station.toml").write_text(
            f'server = "{server.url}"\ntoken = "secret"\n'
            f'balance = {{ port = "{balance.config.port}", make = "and" }}\n'
            'folders = [{ name = "a", path = "spectra", patterns = ["*.txt"] }, { name = "b", path = "no" }]'
        )
        assert main(["check", "--config", str(path)]) == 1
    there, gone, weight = capsys.readouterr().out.splitlines()[-3:]
    assert there.startswith("ok      folder a") and there.endswith("heed: 1.")
    assert gone.startswith("PROBLEM folder b") and "can't be read" in gone
    assert weight.startswith("ok      balance: It reads 152.37 g")
