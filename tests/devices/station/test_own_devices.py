"""A lab's own instrument and its own sketch, set up as docs/station.md says."""

import itertools
import re
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from devices.simulators.loopback import serve
from devices.station.cli import main
from devices.station.config import load_config
from devices.station.errors import StationError

MANUAL = (Path(__file__).parents[3] / "docs" / "station.md").read_text(encoding="utf-8")
DRIVER = re.search(r"```python\n(.*?)```", MANUAL, re.DOTALL)[1]
ENTRY = '[[instruments]]\ndriver = "thermometer:Thermometer"\nport = "{}"\n'


@pytest.fixture
def configure(server, simulation, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "thermometer.py").write_text(DRIVER)

    def write(tables, *, board_port=simulation.rig.board.port):
        text = simulation.config_text(server.url, "secret").replace(simulation.rig.board.port, board_port)
        (path := tmp_path / "station.toml").write_text(text + tables)
        return path

    yield write
    sys.modules.pop("thermometer", None)


def test_an_instrument_adds_a_stream_and_its_failure_flags_the_trial(
    server, simulation, configure, start_station, capsys
):

    def thermometer(connection, ended):
        while not ended.wait(0.05):
            is_second_grasp = len(simulation.gripper.motions) > 2
            connection.sendall(b"Err\r\n" if is_second_grasp else b"21.57\r\n")

    with serve(thermometer) as port:
        path = configure(ENTRY.format(port))
        assert main(["check", "--config", str(path)]) == 0
        assert f"ok      Thermometer: It sends skin_temperature on {port}." in capsys.readouterr().out
        with start_station(load_config(path).rig):
            server.until_ready()
            good, spoilt = (server.until_trial(server.order(hold_s=0.5)) for _ in range(2))
            server.until(lambda: "Thermometer failed: ValueError" in (server.status.problem or ""))
    stream = good.streams["skin_temperature"]
    assert (good.flags, np.unique(stream.values).tolist()) == ({}, [2157])
    assert stream.time_s[0] < good.phases["holding"] < stream.time_s[-1]
    assert list(spoilt.flags) == ["instrument_gap"]


def test_two_instruments_may_not_share_a_stream(configure):
    with pytest.raises(StationError, match="two devices have a stream named skin_temperature"):
        load_config(configure(ENTRY.format("COM7") + ENTRY.format("COM8")))


def test_a_sketch_that_prints_lines_gives_a_good_trial(server, simulation, configure, start_station):
    def sketch(connection, ended):
        booted_s = time.monotonic()
        for millis in itertools.count(0, 20):
            now_s = np.array([booted_s + millis / 1000])
            if ended.wait(now_s[0] - time.monotonic()):
                return
            row = [millis, *simulation.hand.pressure(now_s)[0], simulation.hand.vibration(now_s)[0]]
            connection.sendall(",".join(map(str, row)).encode() + b"\r\n")

    layout = 'board.sketch = { time_unit = "ms", lines = [{ rate_hz = 50, time = 1, cells = 2, film = 38 }] }'
    with serve(sketch) as port, start_station(load_config(configure(layout, board_port=port)).rig):
        server.until_ready()
        trial = server.until_trial(server.order(speed_mm_s=50))
    assert (trial.flags, trial.rates_hz) == ({}, {"pressure": 50, "vibration": 50})
    assert np.diff(trial.streams["pressure"].time_s) == pytest.approx(0.02, abs=1e-5)


def test_the_manuals_configuration_loads(tmp_path, configure):
    (path := tmp_path / "manual.toml").write_text(
        "".join(re.findall(r"```toml\n(.*?)```", MANUAL, re.DOTALL))
    )
    config = load_config(path)
    rig = config.rig
    assert (config.balance.make, [folder.name for folder in config.folders]) == ("mt-sics", ["spectra"])
    assert (list(rig.arm.poses), rig.board.line_baud) == (
        ["normal", "damaged", "unsure", "pick", "grasp"],
        250000,
    )
