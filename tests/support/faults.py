"""A seeded campaign of grasps with faults, judged by what the simulators saw and the server kept."""

import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import get_args

import httpx
import numpy as np
import psycopg

from app.grasps.lifecycle import ORDER_LIFETIME
from app.runtime.cluster import Cluster
from devices.simulators.hand import SensorFault
from devices.simulators.rig import DeviceFault
from devices.station.messages import USUAL_SENSORS, Specimen, board_rates_hz
from tests.support.lab import eventually, ok
from tests.support.rigs import grasping_study, link_to, now, polled, signed_in_lab, station_process

# These grasps are of citrus, and don't record the haptic films.
SENSOR_FAULTS = tuple(fault for fault in get_args(SensorFault) if fault != "mute_jaw")
SERVER_OUTAGES = ("server_killed", "link_dropped")
OUTAGES = ("station_killed", *SERVER_OUTAGES)
FAULTS = (*get_args(DeviceFault), *SENSOR_FAULTS, *OUTAGES)
HOLD_S = 0.5

# Both strokes and the upload come on top of the hold.
_GRASP_S = HOLD_S + 0.3
_CLAIM_S = 0.1
# A sensor's fault is told from noise by three scans under load.
_SCANS_S = 0.2
# Well under the 3 s for which a station waits for its server.
_ON_TIME_S = HOLD_S + 1.5
_STALL_S = 0.35
_PASSING = ("board_garbage", "board_partial_frame", "board_reset", "timer_wrap")
_LASTING = ("board_unplugged", "board_silent", "gripper_unplugged", "gripper_silent", "gripper_fault")
_CURES = {"closed": "release", "moving": "release", "fault": "activate"}
_MOTIONS_OF = {"release": ["open"], "activate": ["reset", "activate"]}


@dataclass
class Attempt:
    fault: str | None
    delay_s: float = 0
    from_click: bool = False
    """Whether the delay counts from the click, or from the closing byte."""
    struck_s: float | None = None
    outcome: str = ""
    closed_for_s: float | None = None
    stalled: bool = False
    """A busy machine held up the simulators, which is one more fault: devices that fall silent."""
    breaches: list[str] = field(default_factory=list)

    def expect(self, holds, rule):
        if not holds:
            self.breaches.append(rule)


def at_random_moments(faults, *, undisturbed, seed):
    """A quarter strike while the order is on its way, and the rest between closing and the upload."""
    draw = random.Random(seed)
    attempts = [Attempt(None) for _ in range(undisturbed)]
    for fault in faults:
        from_click = draw.random() < 0.25
        attempts.append(Attempt(fault, draw.uniform(0, _CLAIM_S if from_click else _GRASP_S), from_click))
    draw.shuffle(attempts)
    return attempts


def run_campaign(attempts, folder):
    """Fills in each attempt, and yields it once the rig is ready again."""
    codes = [f"F{number}" for number in range(len(attempts))]
    with (
        signed_in_lab(folder, workers=0) as (served, api, pages),
        link_to(served.address) as link,
        station_process(api, link.address, folder) as station,
        _own_stalls() as stalls,
    ):
        bench = _Bench(served, pages, link, station, grasping_study(api, codes, hold_s=HOLD_S), stalls)
        for seed, (code, attempt) in enumerate(zip(codes, attempts, strict=True)):
            station.simulation.place(Specimen(seed=seed))
            try:
                bench.grasp(code, attempt)
            except Exception as error:
                logs = (station.log.read_text("utf-8")[-1500:], served.output[-1500:])
                error.add_note("\n".join([str(attempt), *logs]))
                raise
            yield attempt


@contextmanager
def _own_stalls():
    """Yields a list that grows whenever this process, and so every simulator, has stood still."""
    stalls, ended = [], threading.Event()

    def watch():
        before_s = time.monotonic()
        while not ended.wait(0.05):
            if (gap_s := time.monotonic() - before_s) > _STALL_S:
                stalls.append(gap_s)
            before_s += gap_s

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield stalls
    finally:
        ended.set()


class _Bench:
    def __init__(self, served, pages, link, station, study, stalls):
        self.stalls = stalls
        self.served, self.pages, self.link, self.station, self.study = served, pages, link, station, study
        self.api, self.simulation = station.api, station.simulation
        self.console = f"{study}/grasp?station={station.id}"
        self.motions_judged = self.trials_stored = 0
        self.trials_on_disk = []
        self.cluster = Cluster(served.data_dir)
        assert not self.cluster.start(), "it joins the one that is running"

    @property
    def motions(self):
        """Those that no order has accounted for yet."""
        return self.simulation.gripper.motions[self.motions_judged :]

    def grasp(self, code, attempt):
        self.stalls.clear()
        form = self.pages.get(self.console)
        self.station.until_ready()
        [grasp_id], answer = form.typed("Grasp")["id"], None
        with ThreadPoolExecutor(1) as pool:
            striking = pool.submit(self._strike, attempt)
            with suppress(httpx.TransportError):
                answer = self.pages.submit(form, "Grasp", {"fruit": code, "issued_at": now()})
            striking.result()
        self._end_outage(attempt)
        exists = self.api.get(f"/grasps/{grasp_id}").is_success
        grasp = self.station.ending_of(grasp_id) if exists else None
        attempt.stalled = bool(self.stalls)
        self.simulation.mend()
        view = polled(self._settled_view)
        if grasp:
            # A trial may come after the server has given up on it.
            grasp = self.station.ending_of(grasp_id)
            shown = self.pages.get(f"{self.console}&grasp={grasp_id}").html.select_one("#review .message")
            explanation = shown.get_text() if shown else ""
        else:
            explanation = answer.messages if answer else "The server did not answer."
        self._judge(attempt, code, grasp, explanation)
        self._recover(attempt, view)

    def _strike(self, attempt):
        if not attempt.fault:
            return
        expiry_s = time.monotonic() + 2 * ORDER_LIFETIME.total_seconds()
        eventually(lambda: attempt.from_click or self.motions or time.monotonic() > expiry_s)
        time.sleep(attempt.delay_s)
        if attempt.fault == "station_killed":
            self.station.kill()
            self.trials_on_disk = list(self.station.state_dir.glob("outbox/*.trial.json"))
        elif attempt.fault == "server_killed":
            [web] = self.served.children("web")
            web.kill()
        elif attempt.fault == "link_dropped":
            self.link.is_up.clear()
        else:
            self.simulation.inject(attempt.fault)
        attempt.struck_s = time.monotonic()

    def _end_outage(self, attempt):
        if attempt.fault == "station_killed":
            self.station.start()
        elif attempt.fault == "server_killed":
            polled(self._server_answers)
        elif attempt.fault == "link_dropped":
            while len(self.motions) < 2 and time.monotonic() < attempt.struck_s + 2 * _ON_TIME_S:
                time.sleep(0.02)
            attempt.expect(
                len(self.motions) != 1 or self.stalls, "the gripper waited for the server before it opened"
            )
            self.link.is_up.set()
        if attempt.fault in OUTAGES:
            self._until_heard_from()

    def _server_answers(self):
        with suppress(httpx.TransportError):
            return self.api.get("/me").is_success

    def _until_heard_from(self):
        seen_at = self.station.view["seen_at"]
        polled(lambda: self.station.view["seen_at"] != seen_at)

    def _settled_view(self):
        """Once the station has sent all that it holds, and is ready or waits for a person."""
        view = self.station.view
        is_sent = not any(self.station.state_dir.glob("journal/open/*-????????????"))
        return view if is_sent and (not view["problem"] or view["gripper"] in ("closed", "fault")) else None

    def _judge(self, attempt, code, grasp, explanation):
        fault, motions = attempt.fault, self.motions
        self.motions_judged += len(motions)
        fruit = ok(self.api.get(f"{self.study}/fruit/{code}"))
        is_good = any(trial["good"] for trial in fruit["trials"])
        status = grasp["status"] if grasp else "refused"
        attempt.outcome = ("good" if is_good else "flagged") if status == "stored" else status
        kinds = [motion.kind for motion in motions]
        if len(motions) == 2:
            attempt.closed_for_s = motions[1].monotonic_s - motions[0].monotonic_s

        asked = [[], ["close"], ["close", "open"]] if grasp else [[]]
        attempt.expect(kinds in asked, f"motion unasked: {kinds}")
        if fault == "station_killed":
            # A command may be on the wire as the station dies.
            is_still = all(motion.monotonic_s < attempt.struck_s + 0.5 for motion in motions)
            attempt.expect(is_still, "the station moved the gripper on starting")
            attempt.expect(is_good or not self.trials_on_disk, "a trial on the station's disk was lost")
        if not attempt.stalled and (not fault or (fault in SERVER_OUTAGES and motions)):
            attempt.expect(is_good, f"a sound grasp ended as {attempt.outcome}: {explanation}")
            attempt.expect(HOLD_S <= (attempt.closed_for_s or 0) < _ON_TIME_S, "it did not open on time")

        self.trials_stored += status == "stored"
        with psycopg.connect(self.cluster.url) as db:
            [(trials,)] = db.execute("SELECT count(*) FROM trial")
        counts = (len(fruit["trials"]), trials)
        attempt.expect(counts == (status == "stored", self.trials_stored), "a trial was lost or doubled")
        events = ok(self.api.get(f"/fruit/{fruit['id']}/events"))
        squeezes = sum(event["kind"] == "squeezed" and event["in_force"] for event in events)
        attempt.expect(squeezes == 1 or (squeezes == 0 and not motions), f"{squeezes} squeezes were counted")

        if is_good:
            streams = ok(self.api.get(f"/trials/{grasp['trial_id']}"))["streams"]
            is_sound = len(motions) == 2 and is_whole(streams, attempt.closed_for_s)
            attempt.expect(is_sound and not _spoils(attempt, *motions), "a broken trial counts as good")
        else:
            is_explained = (attempt.stalled and explanation) or any(
                word in explanation for word in _words_for(fault)
            )
            attempt.expect(is_explained, f"the console does not name the cause: {explanation!r}")

    def _recover(self, attempt, view):
        # A fault that struck late may not have shown yet.
        if attempt.fault and attempt.fault not in (*SENSOR_FAULTS, *OUTAGES):
            if attempt.outcome in ("good", "flagged", "refused"):
                self._until_heard_from()
                self._until_heard_from()
            view = polled(self._settled_view)
        cure = _CURES.get(view["gripper"])
        if cure:
            health = self.pages.get(self.console).html.select_one("#health").get_text()
            attempt.expect(view["problem"] in health, "the console does not say what the gripper needs")
            attempt.expect(not self.motions, f"motion unasked: {self.motions}")
            self.station.command(cure)
        self.station.until_ready()
        kinds = [motion.kind for motion in self.motions]
        self.motions_judged += len(kinds)
        attempt.expect(kinds == _MOTIONS_OF.get(cure, []), f"motion unasked, on {cure}: {kinds}")


def _spoils(attempt, closing, opening):
    """Whether the fault surely reached the signals. One that came later may or may not have."""
    if attempt.fault in SENSOR_FAULTS:
        return attempt.struck_s < opening.monotonic_s - _SCANS_S
    if attempt.fault in _PASSING:
        return closing.monotonic_s - _CLAIM_S < attempt.struck_s < opening.monotonic_s
    return attempt.fault in _LASTING and attempt.struck_s < opening.monotonic_s


def is_whole(streams, closed_for_s):
    """Judged without the station's own checks: every sample is there, and the fingers end up open."""
    for name, rate_hz in board_rates_hz(USUAL_SENSORS).items():
        times_s = streams[name]["time_s"]
        if not np.allclose(np.diff(times_s), 1 / rate_hz, rtol=0.05) or np.ptp(times_s) < closed_for_s:
            return False
    position = np.ravel(streams["position"]["values"])
    return position.max() > position[0] == position[-1]


def _words_for(fault):
    """The console must use one of these."""
    if fault in SENSOR_FAULTS:
        return ["grasp again", "firmware"]
    if fault in OUTAGES:
        return ["station", "server"]
    return ["gripper"] if fault and fault.startswith("gripper") else ["sensor board"]
