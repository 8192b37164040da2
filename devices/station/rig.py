"""A station's devices and folders, as the tables of its configuration describe them."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ImportString, field_validator, model_validator

from devices.arm.elfin import ArmSettings, Joints
from devices.balance.makes import MakeName
from devices.board.lines import LineFormat
from devices.gripper.units import STOCK_FINGERS, Calibration
from devices.station.instrument import Instrument
from devices.station.messages import FULL_SCALE, USUAL_SENSORS, Specimen, board_rates_hz

PortName = Annotated[str, Field(min_length=1)]
Baud = Annotated[int, Field(ge=300, le=2_000_000)]

_USUAL_BAUD = 115200
_WIDEST_READING = 256


class Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class _SerialDevice(Table):
    port: PortName
    baud: Baud = _USUAL_BAUD


class GripperConfig(_SerialDevice):
    calibration: Calibration = STOCK_FINGERS


class BoardConfig(_SerialDevice):
    full_scale: int = Field(default=FULL_SCALE, ge=255, le=32767)
    streams: tuple[Literal["pressure", "vibration", "haptic"], ...] | None = Field(default=None, min_length=1)
    """The sensors that are fitted. Our firmware reads every input, wired or not."""
    sketch: LineFormat | None = None
    """Given if the board prints comma-separated lines, and does not run our firmware."""

    @property
    def line_baud(self) -> int:
        return self.sketch.baud if self.sketch and "baud" in self.sketch.model_fields_set else self.baud

    @property
    def rates_hz(self) -> dict[str, float]:
        return self.sketch.rates_hz if self.sketch else board_rates_hz(self.streams or USUAL_SENSORS)

    @model_validator(mode="after")
    def _streams_are_named_once(self) -> Self:
        if self.streams and self.sketch:
            raise ValueError("a sketch's lines say what it gives, so leave streams out")
        return self


class ArmConfig(ArmSettings):
    port: PortName
    move_timeout_s: float = Field(default=30, ge=0.1, le=120)
    pick: Joints | None = None
    grasp: Joints | None = None
    """Both may be left out until they are taught, so that `station check` can read the joints."""
    bins: dict[str, Joints] = Field(default_factory=dict)

    @property
    def poses(self) -> dict[str, Joints]:
        return self.bins | {name: at for name, at in (("pick", self.pick), ("grasp", self.grasp)) if at}

    @model_validator(mode="after")
    def _bins_have_names_of_their_own(self) -> Self:
        if self.bins.keys() & {"pick", "grasp"}:
            raise ValueError("a bin can't be named pick or grasp")
        return self


class InstrumentConfig(_SerialDevice):
    driver: ImportString[type[Instrument]]

    @field_validator("driver")
    @classmethod
    def _names_its_streams(cls, driver: type[Instrument]) -> type[Instrument]:
        streams = getattr(driver, "streams", {})
        if not streams or not all(
            re.fullmatch(r"[a-z][a-z0-9_]{0,39}", name) and 1 <= width <= _WIDEST_READING
            for name, width in streams.items()
        ):
            raise ValueError(
                f"{driver.__name__}.streams must map names such as skin_temperature to widths of 1 to "
                f"{_WIDEST_READING}"
            )
        return driver


class BalanceConfig(Table):
    port: PortName
    make: MakeName
    """Never detected: what asks one make for its weight calibrates another."""
    baud: Baud | None = None
    framing: str | None = Field(default=None, pattern=r"^[78][NEOMS][12]$")
    """Data bits, parity and stop bits. Like the baud, by default what is usual for the make."""


class FolderConfig(Table):
    name: str = Field(pattern=r"^\w([\w .-]{0,62}\w)?$")
    path: Path
    patterns: tuple[str, ...] = Field(default=("*",), min_length=1)
    settle_s: float = Field(default=2, ge=0.1, le=600)
    """For how long a file must have stayed the same, before it counts as saved."""


@dataclass(frozen=True)
class Rig:
    """A station drives simulated devices exactly as it does real ones."""

    gripper: GripperConfig
    board: BoardConfig
    arm: ArmConfig | None = None
    instruments: tuple[InstrumentConfig, ...] = ()
    is_simulated: bool = False
    place_specimen: Callable[[Specimen], None] | None = None
    """Only for simulators in the station's own process: elsewhere, someone else places the fruit."""

    @property
    def bins(self) -> list[str]:
        return list(self.arm.bins) if self.arm else []

    @property
    def streams(self) -> list[str]:
        added = [name for each in self.instruments for name in each.driver.streams]
        return [*self.board.rates_hz, "position", *added]
