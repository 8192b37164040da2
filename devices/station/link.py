"""The standing conversations with the server. Each has a thread, so that none waits for another."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from devices.station.client import Client, ServerError
from devices.station.inbox import Inbox
from devices.station.messages import HEARTBEAT_S, Status
from devices.station.motion import Motion

log = logging.getLogger(__name__)

_RETRY_S = 0.25
_BREATH_S = 0.02
_LIVE_PERIOD_S = 1 / 20


class Link:
    def __init__(
        self, client: Client, inbox: Inbox, status: Callable[[], Status], status_changed: threading.Event
    ) -> None:
        self._client = client
        self._inbox = inbox
        self._status = status
        self._status_changed = status_changed

    def send_heartbeats(self, ended: threading.Event) -> None:
        """Their replies are a second way for Stop, should the long poll's connection have died quietly."""
        said = None
        while not ended.is_set():
            self._status_changed.clear()
            known = self._inbox.server_stops
            status = self._status().model_copy(update={"is_first": known is None})
            try:
                self._inbox.hear_stops(self._client.send_status(status).stops, known_when_asked=known)
                news = (logging.INFO, "Connected to the server.")
            except ServerError as error:
                news = (logging.WARNING, f"{error} Trying again.")
            if news != said and not ended.is_set():
                log.log(*(said := news))
            self._status_changed.wait(HEARTBEAT_S)

    def listen(self, ended: threading.Event) -> None:
        while not ended.is_set():
            if (known := self._inbox.server_stops) is None:
                ended.wait(_BREATH_S)
                continue
            try:
                attention = self._client.wait(known)
                self._inbox.hear_stops(attention.stops, known_when_asked=known)
                has_claimed = attention.work and not ended.is_set() and self._claim()
                if not has_claimed and attention.stops == known:
                    ended.wait(_BREATH_S)
            except ServerError:
                ended.wait(_RETRY_S)

    def send_live_frames(self, motion: Motion, ended: threading.Event) -> None:
        due_s = time.monotonic()
        while not ended.wait(due_s - time.monotonic()):
            due_s = time.monotonic() + _LIVE_PERIOD_S
            if (capture := motion.capture) and (frame := capture.next_live_frame()):
                with suppress(ServerError):
                    self._client.send_live(frame)

    def _claim(self) -> bool:
        sent_s = time.monotonic()
        claim = self._client.claim()
        self._inbox.add_claim(claim, sent_s=sent_s)
        return bool(claim.grasp or claim.command)
