"""Puts a station's parts together, and starts and ends their threads."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path

from devices.station.carrier import Carrier
from devices.station.client import Client
from devices.station.disk import exclusive_use
from devices.station.inbox import Inbox
from devices.station.journal import Journal
from devices.station.link import Link
from devices.station.messages import Status
from devices.station.motion import Motion
from devices.station.outbox import Outbox
from devices.station.release import ReleaseDesk
from devices.station.rig import BalanceConfig, FolderConfig, Rig
from devices.station.sensors import Sensors
from devices.station.tap import Tap
from devices.station.watcher import Watcher
from devices.station.weighing import serve_weighings

log = logging.getLogger(__name__)

_END_WITHIN_S = 1.5

Loop = Callable[[threading.Event], None]


@contextmanager
def running_station(
    rig: Rig | None,
    server: str,
    token: str,
    state_dir: Path,
    *,
    balance: BalanceConfig | None = None,
    folders: Sequence[FolderConfig] = (),
    simulated: bool = False,
) -> Iterator[threading.Event]:
    """Yields an event that is set if the station ends by itself, which only an unforeseen error causes.

    `simulated` is for a station with no rig to say so.
    """
    simulated = rig.is_simulated if rig else simulated
    with exclusive_use(state_dir), closing(Client(server, token)) as client, ExitStack() as stack:
        inbox, ended, changed = Inbox(), threading.Event(), threading.Event()
        stack.callback(ended.set)
        watchers = [Watcher(each, state_dir, client, changed, simulated=simulated) for each in folders]
        motion = (
            stack.enter_context(_running_rig(rig, state_dir, client, inbox, changed, ended)) if rig else None
        )

        def status() -> Status:
            of_rig = motion.status if motion else Status(simulated=simulated, gripper=None, streams=[])
            reports = [watcher.report for watcher in watchers]
            return of_rig.model_copy(update={"folders": reports, "has_balance": bool(balance)})

        link = Link(client, inbox, status, changed)
        loops: list[Loop] = [link.send_heartbeats, *(watcher.run for watcher in watchers)]
        if motion:
            loops += [link.listen, partial(link.send_live_frames, motion), ReleaseDesk(state_dir, inbox).run]
        if balance:
            loops.append(partial(serve_weighings, balance, client))
        # Nobody waits for these: they may be in a long poll, and what they leave undone is done again.
        for loop in loops:
            _start(loop, ended, on_crash=ended)
        yield ended


@contextmanager
def _running_rig(
    rig: Rig, state_dir: Path, client: Client, inbox: Inbox, changed: threading.Event, ended: threading.Event
) -> Iterator[Motion]:
    journal, sensors = Journal(state_dir), Sensors(rig)
    taps = [Tap(instrument) for instrument in rig.instruments]
    carrier = Carrier(rig.arm, inbox) if rig.arm else None
    outbox = Outbox(state_dir, journal, client)
    outbox.report_interrupted()
    motion = Motion(rig, sensors, taps, carrier, inbox, journal, outbox, changed)

    devices_ended = threading.Event()
    mover = _start(motion.run, ended, on_crash=ended)
    # These outlast the mover, so that a grasp which is already opening is still recorded and sent.
    loops = [sensors.run, outbox.run, *(tap.run for tap in taps)]
    helpers = [_start(loop, devices_ended, on_crash=ended) for loop in loops]
    if carrier:
        helpers.append(_start(carrier.run, ended, on_crash=ended))
    try:
        yield motion
    finally:
        deadline_s = time.monotonic() + _END_WITHIN_S
        ended.set()
        inbox.news.set()
        mover.join(_END_WITHIN_S)
        devices_ended.set()
        outbox.news.set()
        for thread in helpers:
            thread.join(max(deadline_s - time.monotonic(), 0))


def _start(loop: Loop, until: threading.Event, *, on_crash: threading.Event) -> threading.Thread:
    def run() -> None:
        try:
            loop(until)
        except Exception:
            # A station that has lost a thread might be deaf to Stop, so it must not carry on.
            if not until.is_set():
                log.exception("The station has to end.")
            on_crash.set()

    thread = threading.Thread(target=run, name=getattr(loop, "func", loop).__qualname__, daemon=True)
    thread.start()
    return thread
