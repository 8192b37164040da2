"""The real firmware in an emulator, read by the real driver. All times are the emulator's own."""

import math
import shutil
import subprocess
import threading
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import devices
from devices.board.driver import PORT_TIMEOUT_S, Board
from devices.board.frames import FrameReader, Hello, Kind, encode
from devices.port import Port
from devices.simulators.loopback import serve

SKETCH = Path(devices.__file__).parent / "firmware" / "fruitlab_uno"
CLOCK_HZ = 16_000_000
RUN_S = 3.004
FILM_MV_PER_MS = 20
SECOND_JAW = 333
# All different, with both ends of the scale and with zero bytes that have to be stuffed.
CELLS = (0, 1023, 256, 512, *range(7, 1000, 32))


def run(*command):
    return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.fixture(scope="module")
def uno(tmp_path_factory):
    if not all(map(shutil.which, ["avr-g++", "simavr", "cc"])):
        pytest.skip("needs the packages gcc, gcc-avr, avr-libc, simavr and libsimavr-dev")
    folder = tmp_path_factory.mktemp("uno")
    firmware, emulator = folder / "uno.elf", folder / "emulator"
    options = f"-mmcu=atmega328p -DF_CPU={CLOCK_HZ}UL -Os -std=gnu++11 -Wall -Wextra -Werror -x c++"
    run("avr-g++", *options.split(), *SKETCH.glob("*.ino"), *SKETCH.glob("*.cpp"), "-o", firmware)
    run("cc", Path(__file__).with_name("emulator.c"), "-lsimavr", "-o", emulator)

    steady_mv = [math.ceil(count * 5000 / 1023) for count in (SECOND_JAW, *CELLS)]
    log = [line.split() for line in run(emulator, firmware, RUN_S, FILM_MV_PER_MS, *steady_mv).splitlines()]
    cycles, values = np.array([line[1:] for line in log if line[:1] == ["uart"]], dtype=int).T
    return SimpleNamespace(sent=bytes(values.tolist()), sent_s=cycles / CLOCK_HZ, baud=int(log[-1][2]))


def listen(sent, *, until_s):
    """Through a socket and pyserial. The driver's clock stands still, so a slow machine is no silence."""
    is_open = threading.Event()

    def converse(connection, ended):
        is_open.wait()  # pyserial empties its input on opening.
        connection.settimeout(None)
        connection.sendall(sent)
        ended.wait()

    samples = []
    with serve(converse) as url, closing(Port(url, device="board", timeout_s=PORT_TIMEOUT_S)) as port:
        is_open.set()
        board = Board(port, clock=lambda: 0)
        for _ in range(1000):
            samples += board.read()
            if samples and samples[-1].device_s >= until_s:
                break
    return board, [each for each in samples if each.device_s <= until_s]


@pytest.fixture(scope="module")
def streams(uno):
    board, samples = listen(uno.sent, until_s=2.995)
    assert board.hello == Hello(20, 200, "fruitlab uno 2")
    assert {each.lost_before for each in samples} == {0}
    names = ("pressure", "vibration", "haptic")
    return {name: [each for each in samples if each.stream == name] for name in names}


def test_every_cell_reads_its_own_voltage_20_times_a_second(streams):
    scans = streams["pressure"]
    assert [scan.counts for scan in scans] == [CELLS] * 60
    assert [scan.device_s for scan in scans] == pytest.approx(0.0175 + np.arange(60) / 20)


def test_each_jaw_has_a_channel_of_its_own(streams):
    assert {each.counts[1:] for each in streams["haptic"]} == {(SECOND_JAW,)}


@pytest.mark.parametrize(("name", "rate_hz"), [("vibration", 200), ("haptic", 100)])
def test_a_film_is_read_at_its_rate_and_at_the_times_that_its_frames_state(streams, name, rate_hz):
    times_s, counts = np.array([(each.device_s, each.counts[0]) for each in streams[name]]).T
    assert times_s == pytest.approx(np.arange(1, 3 * rate_hz) / rate_hz)
    sawtooth_ms = 5000 / FILM_MV_PER_MS
    late_ms = (counts / 1023 * sawtooth_ms - times_s * 1000 + 1) % sawtooth_ms - 1
    # One count of the sawtooth is 0.24 ms.
    assert 0 < late_ms.min() <= late_ms.max() < 1
    assert np.ptp(late_ms) < 0.3


def test_its_bytes_are_those_of_the_hosts_encoder_and_leave_promptly(uno):
    frames = FrameReader().feed(uno.sent)
    ends = np.flatnonzero(np.frombuffer(uno.sent, np.uint8) == 0)[1:]
    assert uno.sent[: ends[-1] + 1] == b"\0" + b"".join(map(encode, frames))
    assert [frame.sequence for frame in frames] == list(range(len(frames)))
    assert [frame.micros for frame in frames if frame.kind is Kind.HELLO][:3] == [0, 1_000_000, 2_000_000]
    delay_s = uno.sent_s[ends] - [frame.micros / 1e6 for frame in frames]
    assert 0 < delay_s.min() <= delay_s.max() < 0.03
    assert uno.baud == 117647


def test_a_host_that_missed_the_boot_starts_at_the_next_hello(uno):
    board, samples = listen(uno.sent[1234:], until_s=1.5)
    assert board.hello.firmware == "fruitlab uno 2"
    assert {each.lost_before for each in samples} == {0}
    assert [each.counts for each in samples if each.stream == "pressure"] == [CELLS] * 30
