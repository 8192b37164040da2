"""Clients that take fruit through a short protocol, and remember what the server acknowledged."""

import threading
import time
from collections import Counter
from contextlib import contextmanager, suppress
from uuid import uuid4

import httpx
import numpy as np
from websockets.sync.client import connect

from tests.support.lab import every, ok, unique

_MASS = {"key": "mass_g", "label": "Mass", "unit": "g"}
_STEPS = [
    {"kind": "hold", "key": "storage", "label": "Storage"},
    {"kind": "record", "key": "weighing", "label": "Weighing", "fields": [_MASS]},
    {"kind": "capture", "key": "touch", "label": "Touch", "streams": ["touch"]},
]


def writing_study(api):
    """Gives its address."""
    slug, protocol = unique("writes"), {"name": "Writes", "target": "mass_g", "steps": _STEPS}
    ok(api.post("/studies", json={"slug": slug, "name": slug, "protocol": protocol, "simulated": True}))
    return f"/studies/{slug}"


def writes_for(code, *, moments=40):
    """In order, each under the last word of its address."""
    draw = np.random.default_rng(list(code.encode()))
    touch = {"values": draw.integers(0, 4096, (moments, 2)).tolist(), "rate_hz": 100}
    return {
        "fruit": {"code": code},
        "moves": {"fruit": [code], "step": "storage"},
        "records": {"fruit": code, "step": "weighing", "fields": {"mass_g": int(draw.integers(50, 300))}},
        "trials": {"fruit": code, "streams": {"touch": touch}, "simulated": True},
    }


def take_through(api, study, code, **size):
    for what, body in writes_for(code, **size).items():
        ok(api.post(f"{study}/{what}", json=body))


def differences(api, study, codes):
    """Where the study is not exactly these fruit, each with each of its writes once."""
    listed = every(api, f"{study}/fruit", limit=10_000)
    trials = Counter(trial["fruit"] for trial in every(api, f"{study}/trials", limit=10_000))
    found = [f"{code} was lost or made up" for code in set(codes) ^ {fruit["code"] for fruit in listed}]
    if trials != Counter(codes):
        found.append(f"{trials.total()} trials for {len(codes)} fruit")
    for fruit in listed:
        code, writes = fruit["code"], writes_for(fruit["code"])
        kinds = Counter(event["kind"] for event in ok(api.get(f"/fruit/{fruit['id']}/events")))
        stored = [
            ok(api.get(f"/trials/{one['id']}"))["streams"]["touch"]["values"] for one in fruit["trials"]
        ]
        if [kinds[kind] for kind in ("registered", "entered", "recorded", "captured")] != [1] * 4:
            found.append(f"{code} has the events {dict(kinds)}")
        if fruit["mass_g"] != writes["records"]["fields"]["mass_g"]:
            found.append(f"{code} has another mass")
        if stored != [writes["trials"]["streams"]["touch"]["values"]]:
            found.append(f"{code} has other signals")
    return found


class Writer(threading.Thread):
    """Sends each write until it is answered. Told to end, it first finishes its fruit."""

    def __init__(self, api, study, name, pause_s):
        super().__init__(name=name, daemon=True)
        self.api, self.study, self.pause_s, self.ending = api, study, pause_s, threading.Event()
        self.codes, self.refusals, self.outcomes, self.longest_s = [], [], Counter(), 0

    @property
    def acknowledged(self):
        return self.outcomes["done"] + self.outcomes["replayed"]

    def run(self):
        while not self.ending.is_set():
            self.codes.append(code := f"{self.name}-{len(self.codes)}")
            for what, body in writes_for(code).items():
                key, outcome = str(uuid4()), None
                while outcome not in ("done", "replayed", "refused"):
                    began_s = time.monotonic()
                    outcome = self._send(what, body, key)
                    self.longest_s = max(self.longest_s, time.monotonic() - began_s)
                    self.outcomes[outcome] += 1
                    time.sleep(self.pause_s)

    def _send(self, what, body, key):
        try:
            reply = self.api.post(f"{self.study}/{what}", json=body, headers={"idempotency-key": key})
        except httpx.TransportError:
            return "unanswered"
        if reply.is_success:
            return "replayed" if "idempotent-replayed" in reply.headers else "done"
        if reply.status_code == 503:
            return "503"
        self.refusals.append(f"{what}: {reply.status_code} {reply.text}")
        return "refused"


@contextmanager
def live_news(client, study):
    """The socket of that study's pages, as the signed-in client's browser would open it."""
    origin = str(client.base_url).rstrip("/")
    cookie = "; ".join(f"{name}={value}" for name, value in client.cookies.items())
    address = f"{origin.replace('http', 'ws')}{study}/live"
    with connect(address, origin=origin, additional_headers={"cookie": cookie}, proxy=None) as socket:
        yield socket


def is_up(client):
    with suppress(httpx.TransportError):
        return client.get("/healthz").is_success
