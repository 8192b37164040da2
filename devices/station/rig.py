from collections.abc import Callable
from dataclasses import dataclass

from devices.gripper.units import STOCK_FINGERS, Calibration
from devices.station.messages import Specimen


@dataclass(frozen=True)
class Rig:
    """Where a station finds its devices. It drives simulated ones exactly as it does real ones."""

    gripper_port: str
    board_port: str
    calibration: Calibration = STOCK_FINGERS
    place_specimen: Callable[[Specimen], None] | None = None
    """Only a simulated rig has this: at a real one, a person places the fruit."""

    @property
    def is_simulated(self) -> bool:
        return self.place_specimen is not None
