"""A balance as its serial line shows it."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from devices.balance.makes import MakeName
from devices.simulators.cable import Cable
from devices.simulators.loopback import has_input, serve
from devices.station.rig import BalanceConfig

State = Literal["stable", "unstable", "overload", "error"]

_REQUESTS: dict[MakeName, tuple[bytes, ...]] = {
    "mt-sics": (b"SI",),
    "and": (b"Q", b"SI"),
    "ohaus": (b"P", b"IP"),
    "sbi": (b"\x1bP",),
}
_LINES: dict[MakeName, dict[State, str]] = {
    "mt-sics": {"stable": "S S {g:10.2f} g", "unstable": "S D {g:10.2f} g", "overload": "S +", "error": "ES"},
    "and": {
        "stable": "ST,{g:+09.2f}  g",
        "unstable": "US,{g:+09.2f}  g",
        "overload": "OL,+9999999E+19",
        "error": "EC,E01",
    },
    "ohaus": {"stable": "{g:11.2f} g", "unstable": "{g:11.2f} g ?", "overload": "Err 8.3", "error": "ES"},
    "sbi": {
        "stable": "{g:=+10.2f} g  ",
        "unstable": "{g:=+10.2f}    ",
        "overload": "      High    ",
        "error": "   ERR 02     ",
    },
}


class SimulatedBalance:
    config: BalanceConfig

    def __init__(self, make: MakeName) -> None:
        self._make = make
        self.cable = Cable()
        self.load_g = 152.37
        self.state: State = "stable"
        self.unsteady_replies = 0
        """How many requests it takes to settle."""
        self.heard: list[bytes] = []

    def converse(self, connection: socket.socket, ended: threading.Event) -> None:
        self.cable.attach(connection)
        unfinished = b""
        while not ended.is_set():
            if has_input(connection):
                if not (data := connection.recv(256)):
                    return
                *commands, unfinished = (unfinished + data).split(b"\r\n")
                for command in commands:
                    self.cable.send(connection, self._answer(command).encode() + b"\r\n")

    def _answer(self, command: bytes) -> str:
        self.heard.append(command)
        lines = _LINES[self._make]
        if command not in _REQUESTS[self._make]:
            return lines["error"]
        if self.unsteady_replies:
            self.unsteady_replies -= 1
            return lines["unstable"].format(g=self.load_g * 0.9)
        return lines[self.state].format(g=self.load_g)


@contextmanager
def simulated_balance(make: MakeName) -> Iterator[SimulatedBalance]:
    balance = SimulatedBalance(make)
    with serve(balance.converse) as port:
        balance.config = BalanceConfig(port=port, make=make)
        yield balance
