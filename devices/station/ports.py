"""Opens each device of a rig with its driver."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from devices.arm import elfin
from devices.balance import driver as balance_driver
from devices.balance.driver import Balance
from devices.balance.makes import MAKES
from devices.board import driver as board_driver
from devices.board.driver import Board
from devices.board.lines import LineBoard
from devices.gripper import modbus
from devices.gripper.driver import Gripper
from devices.port import Port
from devices.station.rig import ArmConfig, BalanceConfig, BoardConfig, GripperConfig, InstrumentConfig

_INSTRUMENT_TIMEOUT_S = 0.02


@contextmanager
def open_gripper(config: GripperConfig) -> Iterator[Gripper]:
    port = Port(config.port, device="gripper", timeout_s=modbus.PORT_TIMEOUT_S, baud=config.baud)
    with closing(port):
        yield Gripper(port)


@contextmanager
def open_board(config: BoardConfig) -> Iterator[Board | LineBoard]:
    timeout_s = board_driver.PORT_TIMEOUT_S
    with closing(
        Port(config.port, device="sensor board", timeout_s=timeout_s, baud=config.line_baud)
    ) as port:
        yield LineBoard(port, config.sketch) if config.sketch else Board(port)


@contextmanager
def open_arm(config: ArmConfig) -> Iterator[elfin.Elfin]:
    with closing(Port(config.port, device="arm", timeout_s=elfin.PORT_TIMEOUT_S)) as port:
        yield elfin.Elfin(port, config)


@contextmanager
def open_balance(config: BalanceConfig) -> Iterator[Balance]:
    make = MAKES[config.make]
    port = Port(
        config.port,
        device="balance",
        timeout_s=balance_driver.PORT_TIMEOUT_S,
        baud=config.baud or make.baud,
        framing=config.framing or make.framing,
    )
    with closing(port):
        yield Balance(port, make)


def open_instrument_port(config: InstrumentConfig) -> closing[Port]:
    device = f"instrument {config.driver.__name__}"
    return closing(Port(config.port, device=device, timeout_s=_INSTRUMENT_TIMEOUT_S, baud=config.baud))
