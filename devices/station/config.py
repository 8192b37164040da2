"""The one TOML file that sets a station up."""

import os
import re
import sys
import tomllib
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, HttpUrl, ValidationError, model_validator

from devices.station.errors import StationError
from devices.station.rig import (
    ArmConfig,
    BalanceConfig,
    BoardConfig,
    FolderConfig,
    GripperConfig,
    InstrumentConfig,
    Rig,
    Table,
)

_OWN_STREAMS = ["pressure", "vibration", "position", "thin_film"]
_MOST_STREAMS = 16
_SIMULATOR_PORT = re.compile(r"socket://(127\.0\.0\.1|localhost):\d+")


class StationConfig(Table):
    server: HttpUrl
    token: Annotated[str, Field(pattern=r"^[!-~]+$", repr=False)]
    state_dir: Path
    simulated: bool = False
    gripper: GripperConfig | None = None
    board: BoardConfig | None = None
    arm: ArmConfig | None = None
    instruments: tuple[InstrumentConfig, ...] = ()
    balance: BalanceConfig | None = None
    folders: tuple[FolderConfig, ...] = Field(default=(), max_length=20)

    @property
    def rig(self) -> Rig | None:
        """None if it has no gripper, or is to run simulators of its own."""
        if not (self.gripper and self.board):
            return None
        return Rig(self.gripper, self.board, self.arm, self.instruments, is_simulated=self.simulated)

    @property
    def runs_simulators(self) -> bool:
        return self.simulated and not (self.rig or self.balance)

    @model_validator(mode="after")
    def _ports_agree(self) -> Self:
        ports = [device.port for device in (self.gripper, self.board, self.arm, self.balance) if device]
        every_port = ports + [each.port for each in self.instruments]
        has_part_of_a_rig = self.gripper or self.board or self.arm or self.instruments
        if not self.rig and (has_part_of_a_rig or not (self.simulated or self.balance or self.folders)):
            raise ValueError(
                "give either both [gripper] and [board], or simulated = true and no device, "
                "or only [[folders]] and [balance]"
            )
        if twice := _repeated([folder.name for folder in self.folders]):
            raise ValueError(f"two folders are named {twice}")
        # Nobody keeps their hands clear of a rig that they take for simulated.
        if self.simulated and not all(map(_SIMULATOR_PORT.fullmatch, ports)):
            raise ValueError("with simulated = true, each port must be a simulator's socket://127.0.0.1:PORT")
        if twice := _repeated(every_port):
            raise ValueError(f"two devices have the port {twice}")
        return self

    @model_validator(mode="after")
    def _streams_fit_a_trial(self) -> Self:
        names = _OWN_STREAMS + [name for each in self.instruments for name in each.driver.streams]
        # An instrument of the lab's own may give this stream, as long as the board does not.
        names += ["haptic"] * bool(self.board and "haptic" in self.board.rates_hz)
        if twice := _repeated(names):
            raise ValueError(f"two devices have a stream named {twice}")
        if len(names) > _MOST_STREAMS:
            raise ValueError(f"instruments may add at most {_MOST_STREAMS - len(_OWN_STREAMS)} streams")
        return self


def load_config(path: Path) -> StationConfig:
    # A lab's own drivers may lie beside the file.
    if (folder := str(path.parent.resolve())) not in sys.path:
        sys.path.append(folder)
    try:
        # Notepad may write a byte order mark, which TOML does not allow.
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        config = StationConfig.model_validate({"state_dir": f"{path.stem}-state"} | table)
    except OSError as error:
        raise StationError(f"Can't read {path}: {error.strerror}. Name the file with --config.") from error
    except ValidationError as error:
        faults = (
            ": ".join(filter(None, [".".join(map(str, fault["loc"])), fault["msg"]]))
            for fault in error.errors()
        )
        raise StationError(f"{path}: {'; '.join(faults)}".replace("Value error, ", "")) from error
    except ValueError as error:
        raise StationError(f"{path} is not valid TOML in UTF-8: {error}") from error
    state_dir = path.parent / config.state_dir.expanduser()
    folders = tuple(
        each.model_copy(update={"path": (path.parent / each.path.expanduser()).absolute()})
        for each in config.folders
    )
    places = [os.path.realpath(each.path) for each in folders]
    if twice := _repeated(places):
        raise StationError(f"{path}: two folders have the path {twice}")
    if os.path.realpath(path.parent) in places or os.path.realpath(state_dir) in places:
        raise StationError(f"{path}: a watched folder can't be the one with this file or the station's state")
    return config.model_copy(update={"state_dir": state_dir, "folders": folders})


def _repeated(names: list[str]) -> str | None:
    return next((name for name in names if names.count(name) > 1), None)
