"""`fruitlab station check`: finds the ports and tests each device. It only reads, so nothing moves."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from serial.tools import list_ports

from devices.port import DeviceError
from devices.station import checks
from devices.station.carrier import why_unready
from devices.station.client import Client, ServerError
from devices.station.config import StationConfig
from devices.station.disk import StateInUseError, exclusive_use
from devices.station.folder import list_files
from devices.station.health import describe_gripper
from devices.station.messages import WEIGH_WITHIN_S
from devices.station.ports import open_arm, open_balance, open_board, open_gripper
from devices.station.rig import ArmConfig, BalanceConfig, FolderConfig, GripperConfig, InstrumentConfig, Rig
from devices.station.sensors import describe_missing, firmware_of
from devices.station.tap import Tap

_LISTEN_S = 1.0
_ARDUINO = "an Arduino, so probably the sensor board"
_BRIDGE = "a USB serial chip: an Arduino clone (the sensor board) or an RS-485 adapter (the gripper)"
_BY_USB_VENDOR = {
    0x2341: _ARDUINO,
    0x2A03: _ARDUINO,
    0x0403: "an FTDI adapter, so probably the gripper's RS-485 converter",
    0x1A86: _BRIDGE,
    0x10C4: _BRIDGE,
    0x067B: _BRIDGE,
}


class Finding(NamedTuple):
    subject: str
    text: str
    is_problem: bool = False

    def __str__(self) -> str:
        return f"{'PROBLEM' if self.is_problem else 'ok':8}{self.subject}: {self.text}"


def describe_ports() -> list[str]:
    """From what the system says of them. None is opened: to an unknown device, any byte may be a command."""
    return [
        f"{'port':8}{port.device}: {port.description}; "
        + (f"looks like {_BY_USB_VENDOR[port.vid]}" if port.vid in _BY_USB_VENDOR else "not recognised")
        for port in sorted(list_ports.comports())
    ] or [f"{'port':8}This computer shows no serial port."]


def inspect(config: StationConfig, rig: Rig | None) -> Iterator[Finding]:
    yield _try("server", partial(_server, config))
    for folder in config.folders:
        yield _try(f"folder {folder.name}", partial(_folder, folder))
    if rig or config.balance:
        yield from _devices(rig, config.balance, config.state_dir)


def _devices(rig: Rig | None, balance: BalanceConfig | None, state_dir: Path) -> Iterator[Finding]:
    try:
        # Opening the board's port would reset it under a running station.
        with exclusive_use(state_dir):
            if rig:
                yield _try("gripper", partial(_gripper, rig.gripper))
                yield _try("board", partial(_board, rig))
                if rig.arm:
                    yield _try("arm", partial(_arm, rig.arm))
                for each in rig.instruments:
                    yield _try(each.driver.__name__, partial(_instrument, each))
            if balance:
                yield _try("balance", partial(_balance, balance))
    except StateInUseError:
        yield Finding("devices", "A running station holds them. End it, and check again.", is_problem=True)


def _try(subject: str, test: Callable[[], str]) -> Finding:
    try:
        return Finding(subject, test())
    except (DeviceError, ServerError) as error:
        return Finding(subject, " ".join(str(error).split()), is_problem=True)


def _server(config: StationConfig) -> str:
    with closing(Client(str(config.server), config.token)) as client:
        # No count of Stops is negative, so it answers at once. Unlike a status, this changes nothing there.
        client.wait(-1)
    return f"{config.server} accepts the token."


def _folder(config: FolderConfig) -> str:
    return f"{config.path} can be read. Files in it that the station would heed: {len(list_files(config))}."


def _balance(config: BalanceConfig) -> str:
    with open_balance(config) as balance:
        mass_g = balance.read_stable_g(WEIGH_WITHIN_S)
    return f"It reads {mass_g} g on {config.port}. Compare that with its display."


def _gripper(config: GripperConfig) -> str:
    with open_gripper(config) as gripper:
        status = gripper.read_status()
    opening = f"at count {status.position} ({config.calibration.opening_mm(status.position):.1f} mm)"
    if problem := describe_gripper(status, config.calibration)[1]:
        raise DeviceError(f"It answers on {config.port}, {opening}. {problem}")
    return f"Activated and open on {config.port}, {opening}."


def _board(rig: Rig) -> str:
    times_s, counts, lost = defaultdict(list), defaultdict(list), 0
    with open_board(rig.board) as board:
        latest_s = 0.0
        while latest_s < _LISTEN_S:
            for sample in board.read():
                times_s[sample.stream].append(latest_s := sample.device_s)
                counts[sample.stream].append(sample.counts)
                lost += sample.lost_before
        firmware = firmware_of(board, rig)
    for name, rate_hz in rig.board.rates_hz.items():
        if len(times_s[name]) < 2:
            raise DeviceError(describe_missing({name}))
        if problem := checks.wrong_rate(name, times_s[name], rate_hz):
            raise DeviceError(problem)
    if lost:
        raise DeviceError(f"Frames lost in {_LISTEN_S:g} s: {lost}. Check its cable and its baud.")
    rates = " and ".join(f"{name} at {rate_hz:g} Hz" for name, rate_hz in rig.board.rates_hz.items())
    rests = [
        _at_rest(name, np.median(counts[name], axis=0), rig.board.full_scale) for name in rig.board.rates_hz
    ]
    return f"{firmware} on {rig.board.port} sends {rates}. {' '.join(rests)}"


def _at_rest(stream: str, resting: checks.Values, full_scale: int) -> str:
    if stream == "pressure":
        if problem := checks.describe_stuck(checks.high_at_rest(resting, full_scale)):
            raise DeviceError(problem)
        return f"The cells rest at {resting.min():.0f} to {resting.max():.0f}."
    if stream == "haptic":
        found = f"The haptic films rest at {resting[0]:.0f} and {resting[1]:.0f}."
        if np.ptp(resting) > full_scale / 4:
            raise DeviceError(f"{found} Check their leads, and that nothing touches them.")
        return found
    if not 0 < resting[0] < full_scale:
        raise DeviceError(
            f"The film rests at {resting[0]:.0f}, the end of its scale. Check its bias and its leads."
        )
    return f"The film rests at {resting[0]:.0f}."


def _arm(config: ArmConfig) -> str:
    with open_arm(config) as arm:
        joints = f"Its joints are at [{', '.join(f'{angle:.3f}' for angle in arm.read_joints())}]."
        if problem := why_unready(arm, config):
            raise DeviceError(f"{joints} {problem}")
    return f"Enabled, and on its taught path. {joints}"


def _instrument(config: InstrumentConfig) -> str:
    tap = Tap(config)
    with tap.connected() as instrument:
        next(None for _ in tap.listen(instrument) if not tap.problem)
    return f"It sends {' and '.join(config.driver.streams)} on {config.port}."
