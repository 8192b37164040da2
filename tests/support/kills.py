"""Kills a real lab's processes while clients write and a run trains, and judges what it kept."""

import random
import time
from collections import Counter
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import cycle, islice

import psutil
from websockets.exceptions import ConnectionClosed

from tests.support.bundles import frozen, npz, series
from tests.support.lab import eventually, ok
from tests.support.rigs import polled, signed_in_lab
from tests.support.served import finished_run
from tests.support.writers import Writer, differences, is_up, live_news, writing_study

_DATABASE_VICTIMS = ("postmaster", "one backend", "all of PostgreSQL", "postmaster")
LONGEST_REQUEST_S = 10


@dataclass
class Report:
    returns_s: dict[str, list[float]] = field(default_factory=dict)
    """For each fault, the seconds from its end until every client had a write acknowledged."""
    outcomes: Counter = field(default_factory=Counter)
    longest_request_s: float = 0
    fits: Counter = field(default_factory=Counter)
    verified: str = ""
    breaches: list[str] = field(default_factory=list)

    def expect(self, holds, rule):
        if not holds:
            self.breaches.append(rule)


def run_kills(folder, *, clients, kills, outage_s, fits, seed):
    """The web server, the worker and PostgreSQL get a third of the kills each. The outage comes last."""
    draw, report, database = random.Random(seed), Report(), cycle(_DATABASE_VICTIMS)
    victims = [name or next(database) for name in islice(cycle([None, "web", "training"]), kills)]
    draw.shuffle(victims)
    # The worker goes first, while it is surely in the middle of the run.
    victims.insert(0, victims.pop(victims.index("training")))
    with signed_in_lab(folder, workers=1) as (served, api, pages), _noting_output(served):
        study, dataset = writing_study(api), frozen(api, npz(**series()))
        recipe = {"dataset": dataset["id"], "models": ["auto"], "splits": fits}
        run_id = ok(api.post("/runs", json=recipe))["id"]
        token = api.headers["authorization"].split()[1]
        writers = [Writer(served.api(token), study, f"C{number}", 0.25) for number in range(clients)]
        eventually(lambda: _run(api, pages, run_id)["status"] != "queued" or time.sleep(0.1), within_s=300)
        for writer in writers:
            writer.start()

        for victim in victims:
            time.sleep(draw.uniform(0.2, 1.5))
            _kill(eventually(lambda victim=victim: _processes(served, victim, draw)))
            report.returns_s.setdefault(victim, []).append(_until_served(writers))

        report.fits["unfinished at the outage"] = sum(
            fit["status"] != "done" for fit in polled(lambda: _run(api, pages, run_id))["fits"]
        )
        with live_news(pages.client, study) as news:
            with _outage(served, outage_s):
                report.expect(pages.get(study).status == 503, "a page did not say that the database is away")
            report.returns_s["outage"] = [_until_served(writers)]
            report.expect(_closes(news), "an open page was not told that it missed news")
        for writer in writers:
            writer.ending.set()
        _judge_services(report, served, api, pages, dataset, run_id)
        _judge_writes(report, api, study, writers)
        report.verified = served.command("verify")
    return report


@contextmanager
def _noting_output(served):
    try:
        yield
    except Exception as error:
        error.add_note(served.output[-4000:])
        raise


def _run(api, pages, run_id):
    return is_up(pages.client) and ok(api.get(f"/runs/{run_id}"))


def _processes(served, victim, draw):
    """Empty while the victim has yet to come back from its last death."""
    if victim in ("web", "training"):
        return served.children(victim)
    with suppress(psutil.NoSuchProcess):
        for postmaster in (one for one in served.process.children() if one.name() == "postgres"):
            others = postmaster.children()
            if victim == "one backend":
                backends = [one for one in others if "127.0.0.1" in " ".join(one.cmdline())]
                return backends and [draw.choice(backends)]
            return [postmaster] if victim == "postmaster" else [postmaster, *others]
    return []


def _kill(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def _until_served(writers):
    began_s, before = time.monotonic(), {writer: writer.acknowledged for writer in writers}
    # The first may have been on its way already.
    polled(lambda: all(writer.acknowledged > count + 1 for writer, count in before.items()))
    return time.monotonic() - began_s


@contextmanager
def _outage(served, outage_s):
    """PostgreSQL refuses to start in a folder that anyone may write to. A backup falls due meanwhile."""
    data, end_s = served.data_dir / "postgres" / "data", time.monotonic() + outage_s
    data.chmod(0o777)
    try:
        _kill(_processes(served, "all of PostgreSQL", None))
        for backup in _backups(served):
            backup.unlink()
        # It looks once a minute and when it starts, and would sleep through a shorter outage.
        if outage_s < 60:
            _kill(served.children("backups"))
        yield
        time.sleep(max(end_s - time.monotonic(), 0))
    finally:
        data.chmod(0o700)


def _backups(served):
    return list(served.data_dir.glob("backups/*-daily-*.zip"))


def _closes(socket):
    try:
        while True:
            socket.recv(LONGEST_REQUEST_S)
    except ConnectionClosed:
        return True
    except TimeoutError:
        return False


def _judge_services(report, served, api, pages, dataset, run_id):
    run = finished_run(api, run_id, within_s=600)
    report.fits.update(fit["error"] or fit["status"] for fit in run["fits"])
    report.expect(report.fits["done"] == len(run["fits"]), f"not every fit was done: {dict(report.fits)}")
    with live_news(pages.client, f"/studies/{run['study']}") as news:
        again = ok(api.post("/runs", json={"dataset": dataset["id"], "models": ["auto"], "splits": 1}))
        report.expect('"run"' in news.recv(120), "no news came of a new run")
    report.expect(finished_run(api, again["id"])["status"] == "done", "a new run was not done")
    touch = {"values": series()["touch"][0].tolist(), "rate_hz": 100}
    verdict = api.post(f"/runs/{again['id']}/predictions", json={"streams": {"touch": touch}})
    report.expect(verdict.is_success, f"the predictor gave no verdict: {verdict.text}")
    polled(lambda: _backups(served))


def _judge_writes(report, api, study, writers):
    for writer in writers:
        writer.join(60)
        report.outcomes += writer.outcomes
        report.breaches += writer.refusals
    report.longest_request_s = max(writer.longest_s for writer in writers)
    report.breaches += differences(api, study, [code for writer in writers for code in writer.codes])
