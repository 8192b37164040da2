import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

from app.runtime.errors import StartupError
from app.runtime.supervisor import Backoff, Child, Supervisor, require_free_port

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")

# Reports its own pid and that of a process that it starts, then waits.
WORKER = """
import os, signal, subprocess, sys, time
from app.runtime.child import end_with_supervisor

def note(line):
    with open(os.environ["NOTES"], "a") as notes:
        print(line, file=notes)

def on_term(*_):
    note("asked")
    if sys.argv[1] == "polite":
        sys.exit()

signal.signal(signal.SIGTERM, on_term)
end_with_supervisor()
note(f"{os.getpid()} {subprocess.Popen(['sleep', '120']).pid}")
time.sleep(120)
"""

SERVE = """
import sys, time
from app.runtime.supervisor import Child, Supervisor

with Supervisor(module="worker", grace_s=float(sys.argv[3])) as supervisor:
    supervisor.start(Child("worker", [sys.argv[1]]))
    supervisor.watch() if sys.argv[2] == "watching" else time.sleep(120)
"""


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def gone(pids):
    for pid in pids.split():
        with suppress(psutil.NoSuchProcess):
            if psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE:
                return False
    return True


@pytest.fixture
def notes(tmp_path, monkeypatch):
    (tmp_path / "worker.py").write_text(WORKER)
    (tmp_path / "notes").touch()
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("NOTES", str(tmp_path / "notes"))
    return lambda: (tmp_path / "notes").read_text().splitlines()


@pytest.fixture
def serve(notes):
    started = []

    def start(manner, phase="watching", grace_s=30):
        started.append(subprocess.Popen([sys.executable, "-c", SERVE, manner, phase, str(grace_s)]))
        wait_for(notes)
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


@posix_only
@pytest.mark.parametrize(
    ("name", "phase"),
    [("SIGINT", "watching"), ("SIGTERM", "watching"), ("SIGINT", "starting"), ("SIGTERM", "starting")],
)
def test_a_signal_stops_everything_cleanly(serve, notes, name, phase):
    process = serve("polite", phase)
    process.send_signal(signal.Signals[name])
    assert process.wait(60) == 0
    assert notes()[1:] == ["asked"]
    wait_for(lambda: gone(notes()[0]))


@posix_only
@pytest.mark.parametrize(("inherited", "handled"), [(signal.SIG_DFL, True), (signal.SIG_IGN, False)])
def test_a_closed_terminal_stops_it_unless_under_nohup(inherited, handled):
    before = signal.signal(signal.SIGHUP, inherited)
    carried_on = False
    try:
        with Supervisor():
            signal.raise_signal(signal.SIGHUP)
            carried_on = True
        assert signal.getsignal(signal.SIGHUP) == inherited
    finally:
        signal.signal(signal.SIGHUP, before)
    assert carried_on != handled


@posix_only
def test_a_stubborn_child_is_killed_in_spite_of_a_second_ctrl_c(serve, notes):
    process = serve("stubborn", grace_s=2)
    process.send_signal(signal.SIGINT)
    wait_for(lambda: "asked" in notes())
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 0
    assert gone(notes()[0].split()[0])


@posix_only
def test_children_end_when_the_supervisor_is_killed(serve, notes):
    serve("polite").kill()
    wait_for(lambda: gone(notes()[0]))
    assert notes()[1:] == ["asked"]


@posix_only
def test_a_killed_child_is_restarted_and_its_own_children_go(notes):
    def stop_after_restart():
        if len(notes()) == 2:
            signal.raise_signal(signal.SIGTERM)

    with Supervisor(module="worker") as supervisor:
        supervisor.start(Child("worker", ["polite"], env={"MARK": "1"}, low_priority=True))
        wait_for(notes)
        psutil.Process(int(notes()[0].split()[0])).kill()
        supervisor.watch(stop_after_restart)
        second = psutil.Process(int(notes()[1].split()[0]))
        assert (second.nice(), second.environ()["MARK"]) == (min(os.nice(0) + 10, 19), "1")
        wait_for(lambda: gone(notes()[0]))
    assert not second.is_running()


def test_a_database_that_fails_to_restart_is_tried_again(caplog):
    outcomes = [StartupError("The disk is full."), KeyboardInterrupt()]

    def restart():
        raise outcomes.pop(0)

    with Supervisor() as supervisor:
        supervisor.watch(restart)
    assert (outcomes, caplog.messages) == ([], ["The disk is full."])


def test_an_error_in_the_block_is_not_swallowed():
    with pytest.raises(StartupError), Supervisor():
        raise StartupError("No database.")


def test_the_wait_doubles_to_a_limit_and_resets_after_a_stable_run():
    backoff, now, waits = Backoff(), 0, []
    for lasted_s in [1] * 7 + [60]:
        now += lasted_s
        backoff.failed(now)
        waits.append(backoff.retry_at - now)
        now = backoff.retry_at
    assert waits == [0.25, 0.5, 1, 2, 4, 8, 8, 0.25]


def test_a_port_that_cannot_be_had_is_one_line():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(StartupError, match=rf"^Cannot listen on port {port} of 127.0.0.1: [^(\n]+$"):
            require_free_port("127.0.0.1", port)
    require_free_port("127.0.0.1", port)
    with pytest.raises(StartupError, match="0-65535"):
        require_free_port("127.0.0.1", 70000)
