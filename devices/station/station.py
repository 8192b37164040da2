"""Puts a station's parts together, and starts and ends their threads."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from devices.station.carrier import Carrier
from devices.station.client import Client
from devices.station.disk import exclusive_use
from devices.station.inbox import Inbox
from devices.station.journal import Journal
from devices.station.link import Link
from devices.station.motion import Motion
from devices.station.outbox import Outbox
from devices.station.release import ReleaseDesk
from devices.station.rig import Rig
from devices.station.sensors import Sensors
from devices.station.tap import Tap

log = logging.getLogger(__name__)

_END_WITHIN_S = 1.5


@contextmanager
def running_station(rig: Rig, server: str, token: str, state_dir: Path) -> Iterator[threading.Event]:
    """Yields an event that is set if the station ends by itself, which only an unforeseen error causes."""
    with exclusive_use(state_dir), closing(Client(server, token)) as client:
        inbox, journal, sensors = Inbox(), Journal(state_dir), Sensors(rig)
        taps = [Tap(instrument) for instrument in rig.instruments]
        carrier = Carrier(rig.arm, inbox) if rig.arm else None
        outbox = Outbox(state_dir, journal, client)
        outbox.report_interrupted()
        motion = Motion(rig, sensors, taps, carrier, inbox, journal, outbox)
        link = Link(client, inbox, motion)
        desk = ReleaseDesk(state_dir, inbox)

        ended, devices_ended = threading.Event(), threading.Event()
        mover = _start(motion.run, ended, on_crash=ended)
        # These outlast the mover, so that a grasp which is already opening is still recorded and sent.
        loops = [sensors.run, outbox.run, *(tap.run for tap in taps)]
        helpers = [_start(loop, devices_ended, on_crash=ended) for loop in loops]
        if carrier:
            helpers.append(_start(carrier.run, ended, on_crash=ended))
        # Nobody waits for these: they keep no state, and may be in a long poll.
        for loop in (link.send_heartbeats, link.listen, link.send_live_frames, desk.run):
            _start(loop, ended, on_crash=ended)
        try:
            yield ended
        finally:
            deadline_s = time.monotonic() + _END_WITHIN_S
            ended.set()
            inbox.news.set()
            mover.join(_END_WITHIN_S)
            devices_ended.set()
            outbox.news.set()
            for thread in helpers:
                thread.join(max(deadline_s - time.monotonic(), 0))


def _start(
    loop: Callable[[threading.Event], None], until: threading.Event, *, on_crash: threading.Event
) -> threading.Thread:
    def run() -> None:
        try:
            loop(until)
        except Exception:
            # A station that has lost a thread might be deaf to Stop, so it must not carry on.
            if not until.is_set():
                log.exception("The station has to end.")
            on_crash.set()

    thread = threading.Thread(target=run, name=loop.__qualname__, daemon=True)
    thread.start()
    return thread
