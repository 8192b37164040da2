"""The simulators around one hand, alone or with a station to drive them."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal, get_args

from devices.arm.elfin import Joints
from devices.simulators.arm import HOME, SimulatedArm
from devices.simulators.board import SimulatedBoard
from devices.simulators.fruit import imagine
from devices.simulators.gripper import SimulatedGripper
from devices.simulators.hand import Hand, SensorFault
from devices.simulators.loopback import serve
from devices.station.messages import Specimen
from devices.station.rig import ArmConfig, BoardConfig, GripperConfig, Rig
from devices.station.station import running_station

DeviceFault = Literal[
    "board_unplugged",
    "board_silent",
    "board_garbage",
    "board_partial_frame",
    "board_reset",
    "timer_wrap",
    "gripper_unplugged",
    "gripper_silent",
    "gripper_garbage",
    "gripper_partial_frame",
    "gripper_fault",
]

_GRASP_POSE = (20, -10, 80, 0, 90, 0)
BINS: dict[str, Joints] = {
    name: (40 + 15 * n, -10, 80, 0, 90, 0) for n, name in enumerate(("normal", "damaged", "unsure"))
}


@dataclass(frozen=True)
class Simulation:
    rig: Rig
    hand: Hand
    gripper: SimulatedGripper
    board: SimulatedBoard
    arm: SimulatedArm
    """A station drives it only if `rig` has an arm."""

    def place(self, specimen: Specimen) -> None:
        self.hand.place(imagine(specimen))

    def inject(self, fault: DeviceFault | SensorFault) -> None:
        """Garbage, a partial frame and a reset happen once. The others last until `mend`."""
        causes: dict[str, Callable[[], None]] = {
            "board_reset": self.board.reset,
            "timer_wrap": self.board.wrap_timer,
            "gripper_fault": self.gripper.trip,
            **{name: partial(self.hand.faults.add, name) for name in get_args(SensorFault)},
        }
        for device, cable in (("board", self.board.cable), ("gripper", self.gripper.cable)):
            causes[f"{device}_unplugged"] = cable.unplug
            causes[f"{device}_silent"] = cable.fall_silent
            causes[f"{device}_garbage"] = cable.garble
            causes[f"{device}_partial_frame"] = cable.cut_short
        causes[fault]()

    def mend(self) -> None:
        """Plugs in and repairs everything, but for a gripper's fault: only activating clears that."""
        self.board.cable.mend()
        self.gripper.cable.mend()
        self.hand.faults.clear()

    def config_text(self, server: str, token: str) -> str:
        """Sets up a station in another process to drive this gripper and board."""
        return (
            f'server = "{server}"\ntoken = "{token}"\nsimulated = true\n'
            f'gripper.port = "{self.rig.gripper.port}"\nboard.port = "{self.rig.board.port}"\n'
        )


@contextmanager
def simulated_rig(*, with_arm: bool = False) -> Iterator[Simulation]:
    """A fruit lies between the fingers from the start."""
    hand = Hand()
    gripper, board, arm = SimulatedGripper(hand), SimulatedBoard(hand), SimulatedArm()
    with ExitStack() as cables:
        arm_config = None
        if with_arm:
            port = cables.enter_context(serve(arm.converse))
            arm_config = ArmConfig(port=port, dialect="newer", pick=HOME, grasp=_GRASP_POSE, bins=BINS)
        rig = Rig(
            GripperConfig(port=cables.enter_context(serve(gripper.converse))),
            BoardConfig(
                port=cables.enter_context(serve(board.converse)), streams=("pressure", "vibration", "haptic")
            ),
            arm_config,
            is_simulated=True,
            place_specimen=lambda specimen: simulation.place(specimen),
        )
        simulation = Simulation(rig, hand, gripper, board, arm)
        simulation.place(Specimen(seed=0))
        yield simulation


@contextmanager
def simulated_station(server: str, token: str, state_dir: Path) -> Iterator[Simulation]:
    """A whole station in this process. It tells the server that it is sound about half a second later."""
    with simulated_rig() as simulation, running_station(simulation.rig, server, token, state_dir):
        yield simulation
