"""Real `fruitlab serve` and `fruitlab station` processes, around simulators that outlive them."""

import gc
import select
import socket
import socketserver
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from uuid import uuid4

import httpx
import psutil

from app.grasps.models import UNDER_WAY
from devices.simulators.rig import simulated_rig
from tests.support.lab import eventually, ok, unique
from tests.support.served import FRUITLAB, ServedLab, environment


def grasping_study(api, codes, *, hold_s, speed_mm_s=150):
    """A simulated study whose fruit wait for their grasp from the start. Gives its address."""
    protocol = ok(api.get("/protocols"))["citrus-frost"]
    grasp, cut = protocol["steps"][-2:]
    grasp["grasp"] |= {"hold_s": hold_s, "speed_mm_s": speed_mm_s}
    slug = unique("rig")
    new = {"slug": slug, "name": slug, "protocol": protocol | {"steps": [grasp, cut]}, "simulated": True}
    ok(api.post("/studies", json=new))
    ok(api.post(f"/studies/{slug}/fruit/bulk", json=[{"code": code, "group": "control"} for code in codes]))
    return f"/studies/{slug}"


def polled(ask):
    """Asks the server sparingly, since it shares the processor with the rig."""
    return eventually(lambda: ask() or time.sleep(0.07), within_s=90)


def now():
    return datetime.now(UTC).isoformat()


class Enrolled:
    """A station as the server shows it."""

    def __init__(self, api):
        self.api = api
        enrolled = ok(api.post("/stations", json={"name": unique("rig")}))
        self.id, self.token = enrolled["id"], enrolled["token"]

    @property
    def view(self):
        return next(view for view in ok(self.api.get("/stations")) if view["id"] == self.id)

    def until_ready(self):
        polled(lambda: self.view["problem"] is None)

    def request(self, study, code):
        order = {"id": str(uuid4()), "issued_at": now(), "station": self.id, "fruit": code}
        return ok(self.api.post(f"{study}/grasps", json=order))["id"]

    def command(self, command):
        ok(self.api.post(f"/stations/{self.id}/{command}", json={"issued_at": now()}))

    def ending_of(self, grasp_id):
        def ended():
            grasp = ok(self.api.get(f"/grasps/{grasp_id}"))
            return None if grasp["status"] in UNDER_WAY else grasp

        return polled(ended)


class StationProcess(Enrolled):
    def __init__(self, api, server, simulation, folder):
        super().__init__(api)
        self.simulation, self.process = simulation, None
        self.config, self.log = folder / f"{self.id}.toml", folder / f"{self.id}.log"
        self.state_dir = folder / f"{self.id}-state"
        self.config.write_text(simulation.config_text(server, self.token), "utf-8")

    def start(self):
        with self.log.open("ab") as log:
            argv = [*FRUITLAB, "station", "--config", self.config]
            self.process = psutil.Popen(argv, env=environment(), stdout=log, stderr=log)

    def kill(self):
        with suppress(psutil.NoSuchProcess):
            self.process.kill()
        self.process.wait()


@contextmanager
def station_process(api, server, folder):
    with simulated_rig() as simulation:
        station = StationProcess(api, server, simulation, folder)
        station.start()
        # A full collection would halt the simulators, for over a second on a busy machine.
        gc.freeze()
        try:
            station.until_ready()
            yield station
        finally:
            station.kill()
            gc.unfreeze()


@contextmanager
def signed_in_lab(folder, *, workers):
    """Yields the lab, and its admin's API client and pages."""
    with ServedLab("serve", folder, workers=workers) as served:
        link, pages = served.start().printed(r"one-time link: (\S+)"), served.visitor()
        pages.submit(link, "Set the password and sign in", {"name": "admin", "password": uuid4().hex})
        yield served, served.api(served.command("token", "create", "admin")), pages


class Link(socketserver.ThreadingTCPServer):
    """The network between a station and its server. While it is down, nothing passes and nothing says so."""

    daemon_threads = True

    def __init__(self, server):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.address = f"http://127.0.0.1:{self.server_address[1]}"
        self.far_end = ("127.0.0.1", httpx.URL(server).port)
        self.is_up = threading.Event()
        self.is_up.set()


class _Relay(socketserver.BaseRequestHandler):
    def handle(self):
        with suppress(OSError), socket.create_connection(self.server.far_end) as far:
            other = {self.request: far, far: self.request}
            for end in other:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while True:
                source = select.select(list(other), [], [])[0][0]
                self.server.is_up.wait()
                if not (data := source.recv(2**16)):
                    return
                other[source].sendall(data)


@contextmanager
def link_to(server):
    with Link(server) as link, ExitStack() as ending:
        threading.Thread(target=link.serve_forever, daemon=True).start()
        ending.callback(link.shutdown)
        ending.callback(link.is_up.set)
        yield link
