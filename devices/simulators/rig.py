"""Both simulators around one hand, alone or with a station to drive them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from devices.simulators.board import SimulatedBoard
from devices.simulators.fruit import imagine
from devices.simulators.gripper import SimulatedGripper
from devices.simulators.hand import Hand
from devices.simulators.loopback import serve
from devices.station.rig import Rig
from devices.station.station import running_station


@dataclass(frozen=True)
class Simulation:
    rig: Rig
    gripper: SimulatedGripper


@contextmanager
def simulated_rig() -> Iterator[Simulation]:
    hand = Hand()
    gripper = SimulatedGripper(hand)
    with serve(gripper.converse) as gripper_port, serve(SimulatedBoard(hand).converse) as board_port:
        rig = Rig(gripper_port, board_port, place_specimen=lambda specimen: hand.place(imagine(specimen)))
        yield Simulation(rig, gripper)


@contextmanager
def simulated_station(server: str, token: str, state_dir: Path) -> Iterator[Simulation]:
    """A whole station in this process. It tells the server that it is sound about half a second later."""
    with simulated_rig() as simulation, running_station(simulation.rig, server, token, state_dir):
        yield simulation
