"""Many users at once, while a station grasps and a worker trains. Exits with 1 on an error or a slow p95.

Each user is signed in, waits 1 to 2 s between requests, and takes a role's pages, forms and calls in turn.
Every third also keeps a live page of the rig open, which is fetched again at its news, as in a browser.
"""

import argparse
import json
import random
import sys
import threading
import time
from collections import Counter, defaultdict
from contextlib import suppress
from itertools import count, cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import numpy as np
import psutil
from sqlalchemy.orm import Session

from app.accounts import credentials, users
from app.accounts.schemas import NewUser
from app.core.call import Work, system_clock
from app.runtime.cluster import database_url
from app.runtime.schema import connected
from benchmarks.conditions import print_conditions
from devices.station.messages import Specimen
from tests.support.bundles import frozen
from tests.support.lab import eventually, every, ok
from tests.support.rigs import grasping_study, signed_in_lab, station_process
from tests.support.simulated import grasp_bundle
from tests.support.writers import live_news, take_through, writes_for, writing_study

TARGET_MS = 300
THINK_S = (1, 2)
ROLES = ("technician", "researcher", "technician", "operator", "viewer")
_FRUIT, _HOLD_S, _SAMPLE_EVERY_S = 1000, 5, 2
_READS = {
    "technician": ["{study}", "{study}/fruit", "/fruit/{fruit}", "/api/v1{study}/fruit?search=W1"],
    "researcher": [
        *("/runs/{run}", "/datasets/{dataset}", "{rig}/signals", "{study}/summary", "{trained}/datasets"),
        *("/api/v1/runs/{run}", "/api/v1/trials/{trial}", "/api/v1{study}/fruit?sort=-mass_g"),
    ],
    "operator": ["{console}", "{rig}/captures", "/trials/{trial}", "/api/v1/stations", "/api/v1{rig}/fruit"],
    "viewer": ["/", "{rig}", "{study}/fruit?sort=mass_g", "{study}/trail", "{study}/protocol"],
}


class Crowd:
    def __init__(self, served, api, station, minutes):
        self.served, self.api, self.station = served, api, station
        self.ending, self.times_ms, self.errors = threading.Event(), defaultdict(list), Counter()
        self.grasps, self.runs = Counter(), []
        self.study = writing_study(api)
        ok(api.post(f"{self.study}/fruit/bulk", json=[{"code": f"W{number}"} for number in range(_FRUIT)]))
        take_through(api, self.study, "First")
        self.fruit_ids = [fruit["id"] for fruit in every(api, f"{self.study}/fruit", limit=_FRUIT)]
        self.codes = [f"G{number}" for number in range(int(minutes * 60 / _HOLD_S) + 20)]
        self.rig = grasping_study(api, self.codes, hold_s=_HOLD_S)
        dataset = frozen(api, grasp_bundle(60))
        self.names = {"study": self.study, "rig": self.rig, "trained": f"/studies/{dataset['study']}"}
        self.names |= {"dataset": dataset["id"], "console": f"{self.rig}/grasp?station={station.id}"}
        self.start_run()
        self.names["trial"] = self.grasp()["trial_id"]
        eventually(lambda: any(fit["epochs"] for fit in self.run["fits"]) or time.sleep(1), within_s=600)

    @property
    def run(self):
        return ok(self.api.get(f"/runs/{self.runs[-1]}"))

    def signed_in(self, engine, number, role):
        with Session(engine) as db, db.begin():
            work = Work(db, system_clock)
            user = users.create(work, NewUser(name=(name := f"{role}{number}"), roles=[role]))
            token, session = (credentials.issue(work, kind, user.id) for kind in ("token", "session"))
        for study in ("study", "rig", "trained"):
            ok(self.api.post(f"{self.names[study]}/members", json={"name": name}))
        visitor = self.served.visitor()
        visitor.client.cookies[f"fruitlab_session_{self.served.port}"] = session
        visitor.client.headers["authorization"] = f"Bearer {token}"
        return visitor

    def timed(self, name, send, *arguments, **options):
        began_s = time.perf_counter()
        try:
            if not (reply := send(*arguments, **options)).is_success:
                self.errors[f"{name}: {reply.status_code}"] += 1
        except httpx.TransportError as error:
            self.errors[f"{name}: {error!r}"] += 1
        self.times_ms[name].append(1000 * (time.perf_counter() - began_s))

    def work(self, number, role, visitor):
        draw, client = random.Random(number), visitor.client
        reads = cycle(draw.sample(_READS[role], len(_READS[role])))
        writes = self._writes(number, visitor)
        self.ending.wait(draw.uniform(0, THINK_S[1]))
        while not self.ending.wait(draw.uniform(*THINK_S)):
            if role == "technician" and draw.random() < 0.5:
                name, address, sent = next(writes)
                self.timed(name, client.post, address, **sent)
            else:
                address = (name := next(reads)).format(**self.names, fruit=draw.choice(self.fruit_ids))
                self.timed(f"GET {name}", client.get, address)

    def _writes(self, number, visitor):
        form = visitor.get(f"{self.study}/register")
        action = form.button("Register").find_parent("form")["action"]
        for code in (f"U{number}-{turn}" for turn in count()):
            for what, body in writes_for(code, moments=500).items():
                yield f"POST /api/v1{{study}}/{what}", f"/api/v1{self.study}/{what}", {"json": body}
            typed = form.typed("Register") | {"code": f"{code}-typed"}
            yield "POST {study}/register, and its next page", action, {"data": typed}

    def watch(self, role, visitor):
        """Follows live.js, with the news, the interval and the pace that the page itself asks for."""
        name = "{console}" if role == "operator" else "{rig}/captures"
        page = visitor.get(address := name.format(**self.names)).html
        awaited = {about for part in page.select("[data-live]") for about in part["data-live"].split()}
        every_s, pace_s = (
            next((float(part[key]) for part in page.select(f"[{key}]")), default)
            for key, default in (("data-every", 15), ("data-pace", 0))
        )
        with live_news(visitor.client, self.rig) as socket:
            tick_s = time.monotonic() + random.uniform(0, every_s)
            while not self.ending.wait(pace_s):
                heard = set()
                with suppress(TimeoutError):
                    while True:
                        wait_s = 0 if heard & awaited else max(tick_s - time.monotonic(), 0)
                        heard.add(json.loads(socket.recv(wait_s))["about"])
                tick_s += every_s * (time.monotonic() >= tick_s)
                time.sleep(random.uniform(0, pace_s / 2))
                self.timed(f"GET {name}, live", visitor.client.get, address)

    def grasp(self):
        self.station.until_ready()
        self.station.simulation.place(Specimen(seed=len(self.codes)))
        grasp = self.station.ending_of(self.station.request(self.rig, self.codes.pop()))
        self.grasps[grasp["status"]] += 1
        return grasp

    def keep_grasping(self):
        while not self.ending.is_set():
            self.grasp()

    def start_run(self):
        recipe = {"dataset": self.names["dataset"], "models": ["transformer", "cnn"], "seed": len(self.runs)}
        self.runs.append(ok(self.api.post("/runs", json=recipe))["id"])
        self.names["run"] = self.runs[-1]

    def keep_training(self):
        while not self.ending.wait(2):
            if self.run["status"] not in ("queued", "running"):
                self.start_run()


def memory_mb(served, station):
    """Shared pages count once, split among those that hold them. A restart shows as another process."""
    found = Counter()
    for process in [served.process, *served.process.children(recursive=True), station.process]:
        with suppress(psutil.NoSuchProcess):
            words = [word for word in process.cmdline()[3:] if word.isalpha()]
            name = "PostgreSQL" if process.name() == "postgres" else f"{' '.join(words)} ({process.pid})"
            found[name] += process.memory_full_info().pss / 1e6
    return found


def print_times(times_ms):
    print(f"{'requests':>8}{'p50 ms':>8}{'p95 ms':>8}{'most':>8}")
    for name, spans in sorted(times_ms.items(), key=lambda item: -np.percentile(item[1], 95)):
        print(f"{len(spans):8}", *(f"{ms:7.0f}" for ms in np.percentile(spans, [50, 95, 100])), "", name)


def print_memory(samples):
    print("MB: the median of each fifth of the time, and the trend of the second half")
    for name in sorted({name for _, sample in samples for name in sample}):
        minutes, mb = np.array([(at_s / 60, sample[name]) for at_s, sample in samples]).T
        trend = np.polyfit(minutes[len(mb) // 2 :], mb[len(mb) // 2 :], 1)[0]
        print(
            *(f"{np.median(part):6.0f}" for part in np.array_split(mb, 5)), f"{trend:+7.1f} a minute ", name
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--users", type=int, default=50)
    parser.add_argument("--minutes", type=float, default=10)
    options = parser.parse_args()
    with (
        TemporaryDirectory() as folder,
        signed_in_lab(Path(folder), workers=1) as (served, api, _),
        station_process(api, served.address, Path(folder)) as station,
        database_url(served.data_dir) as url,
        connected(url) as engine,
    ):
        crowd = Crowd(served, api, station, options.minutes)
        threads = [threading.Thread(target=job) for job in (crowd.keep_grasping, crowd.keep_training)]
        for number, role in zip(range(options.users), cycle(ROLES)):
            visitor = crowd.signed_in(engine, number, role)
            threads.append(threading.Thread(target=crowd.work, args=(number, role, visitor)))
            if number % 3 == 0:
                threads.append(threading.Thread(target=crowd.watch, args=(role, visitor)))
        threading.excepthook = lambda failure: crowd.errors.update([repr(failure.exc_value)])
        [web], samples, began_s = served.children("web"), [], time.monotonic()
        before_s = sum(web.cpu_times()[:2])
        for thread in threads:
            thread.start()
        try:
            while (at_s := time.monotonic() - began_s) < 60 * options.minutes:
                samples.append((at_s, memory_mb(served, station)))
                time.sleep(_SAMPLE_EVERY_S)
        finally:
            crowd.ending.set()
        busy = (sum(web.cpu_times()[:2]) - before_s) / at_s
        for thread in threads:
            thread.join()
        for error in served.errors:
            print(error)
        fits = Counter(fit["status"] for run in crowd.runs for fit in ok(api.get(f"/runs/{run}"))["fits"])

    everything = [ms for spans in crowd.times_ms.values() for ms in spans]
    print_times(crowd.times_ms | {"ALL": everything})
    print_memory(samples)
    print(f"{len(everything) / at_s:.0f} requests a second took {busy:.0%} of a core in the web server.")
    print(f"Grasps: {dict(crowd.grasps)}. Fits: {dict(fits)}. Errors: {dict(crowd.errors) or 'none'}.")
    print_conditions()
    is_sound = not (crowd.errors or fits["failed"]) and set(crowd.grasps) == {"stored"}
    return bool(not is_sound or np.percentile(everything, 95) >= TARGET_MS)


if __name__ == "__main__":
    sys.exit(main())
