"""Reads the balance whenever the server asks. Between weighings its port is closed."""

import threading
from contextlib import ExitStack

from devices.port import DeviceError
from devices.station.client import Client, ServerError
from devices.station.messages import WEIGH_WITHIN_S, Weighing
from devices.station.ports import open_balance
from devices.station.rig import BalanceConfig

_RETRY_S = 0.5


def serve_weighings(config: BalanceConfig, client: Client, ended: threading.Event) -> None:
    while not ended.is_set():
        try:
            number = client.wait_for_weighing().number
            if number is not None and not ended.is_set():
                _weigh(config, client, number)
        except ServerError:
            ended.wait(_RETRY_S)


def _weigh(config: BalanceConfig, client: Client, number: int) -> None:
    with ExitStack() as port:
        try:
            mass_g = port.enter_context(open_balance(config)).read_stable_g(WEIGH_WITHIN_S)
            weighing = Weighing(number=number, mass_g=mass_g)
        except DeviceError as error:
            weighing = Weighing(number=number, problem=str(error)[:500])
        # Sent before the port is closed, which can take a while.
        client.send_weighing(weighing)
