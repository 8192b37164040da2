import threading
import time
from collections import defaultdict
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from uuid import UUID, uuid4

import pytest
from serial.urlhandler import protocol_socket

from devices.simulators import board, loopback
from devices.simulators.rig import simulated_rig
from devices.station import carrier, motion, outbox, sensors, tap
from devices.station.messages import (
    USUAL_SENSORS,
    Attention,
    Claim,
    GraspOrder,
    GraspSettings,
    LiveFrame,
    Progress,
    Recording,
    Specimen,
    Status,
)
from devices.station.station import running_station


class Server(ThreadingHTTPServer):
    """Just enough of the real one. It notes all it hears, and `refuse` makes chosen calls fail."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.changed = threading.Condition()
        self.stops = 7
        self.claims, self.live = [], []
        self.status = None
        self.progress, self.trials = defaultdict(list), defaultdict(list)
        self.refuse = lambda path: None

    def offer(self, *, start_within_s=10, stop_after=False, **task):
        with self.changed:
            self.claims.append(Claim(stops=self.stops, start_within_s=start_within_s, **task))
            self.stops += stop_after
            self.changed.notify_all()

    def order(
        self, *, grasp=None, hold_s=0.2, speed_mm_s=150, diameter_mm=78, streams=USUAL_SENSORS, **options
    ):
        settings = GraspSettings(hold_s=hold_s, speed_mm_s=speed_mm_s)
        specimen = Specimen(seed=1, diameter_mm=diameter_mm)
        order = GraspOrder(id=grasp or uuid4(), settings=settings, streams=streams, specimen=specimen)
        self.offer(grasp=order, **options)
        return order.id

    def press_stop(self):
        with self.changed:
            self.stops += 1
            self.changed.notify_all()

    def until(self, condition):
        deadline_s = time.monotonic() + 20
        while not (value := condition()):
            assert time.monotonic() < deadline_s, f"waited in vain: {self.status}, {dict(self.progress)}"
            time.sleep(0.01)
        return value

    def until_ready(self):
        self.until(lambda: (now := self.status) and (now.gripper, now.problem) == ("open", None))

    def until_phase(self, grasp, phase):
        return self.until(lambda: [each for each in self.progress[grasp] if each.phase == phase])[0]

    def until_trial(self, grasp):
        return self.until(lambda: self.trials[grasp])[0]

    def answer(self, path, body):
        match path.removeprefix("/api/v1/station/").replace("?stops=", "/").split("/"):
            case ["status"]:
                self.status = Status.model_validate_json(body)
                return Attention(stops=self.stops, work=bool(self.claims))
            case ["wait", stops]:
                self.changed.wait_for(lambda: self.claims or self.stops != int(stops), 1)
                return Attention(stops=self.stops, work=bool(self.claims))
            case ["claim"]:
                return self.claims.pop(0) if self.claims else Claim(stops=self.stops, start_within_s=0)
            case ["grasps", grasp, "progress"]:
                self.progress[UUID(grasp)].append(Progress.model_validate_json(body))
            case ["grasps", grasp, "trial"]:
                self.trials[UUID(grasp)].append(Recording.model_validate_json(body))
            case ["live"]:
                self.live.append(LiveFrame.model_validate_json(body))
        return None


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        refusal = self.server.refuse(self.path) if self.headers["Authorization"] == "Bearer secret" else 401
        with self.server.changed:
            reply = None if refusal else self.server.answer(self.path, body)
        with suppress(OSError):
            self.send_response(refusal or (200 if reply else 204))
            self.end_headers()
            self.wfile.write(reply.model_dump_json().encode() if reply else b"")

    do_GET = do_PUT = do_POST

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with Server() as mock:
        threading.Thread(target=mock.serve_forever, args=[0.02], daemon=True).start()
        yield mock
        mock.shutdown()


@pytest.fixture
def with_arm():
    return False


@pytest.fixture
def simulation(monkeypatch, with_arm):
    # pyserial sleeps 0.3 s on closing a socket, which would be a third of these tests' time.
    monkeypatch.setattr(protocol_socket, "time", SimpleNamespace(sleep=lambda seconds: None))
    # Nothing that these tests assert depends on how long a station rests before it tries again.
    for module in (carrier, motion, sensors, tap):
        monkeypatch.setattr(module, "RECONNECT_S", 0.05)
    monkeypatch.setattr(outbox, "_RETRY_S", 0.1)
    monkeypatch.setattr(loopback, "_WAKE_S", 0.02)
    monkeypatch.setattr(board, "_BOOT_S", 0.04)
    with simulated_rig(with_arm=with_arm) as running:
        yield running


@pytest.fixture
def motions(simulation):
    return lambda: [each.kind for each in simulation.gripper.motions]


@pytest.fixture
def start_station(server, simulation, tmp_path):
    def start(rig=simulation.rig):
        server.status = None
        return running_station(rig, server.url, "secret", tmp_path)

    return start


@pytest.fixture
def station(server, start_station):
    with start_station() as crashed:
        server.until_ready()
        yield
        assert not crashed.is_set()
