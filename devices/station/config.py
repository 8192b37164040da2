"""The one TOML file that sets a station up."""

import re
import sys
import tomllib
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, HttpUrl, ValidationError, model_validator

from devices.station.errors import StationError
from devices.station.rig import ArmConfig, BoardConfig, GripperConfig, InstrumentConfig, Rig, Table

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

    @property
    def rig(self) -> Rig | None:
        """None if the station is to run simulators of its own."""
        if not (self.gripper and self.board):
            return None
        return Rig(self.gripper, self.board, self.arm, self.instruments, is_simulated=self.simulated)

    @model_validator(mode="after")
    def _ports_agree(self) -> Self:
        ports = [device.port for device in (self.gripper, self.board, self.arm) if device]
        every_port = ports + [each.port for each in self.instruments]
        if not self.rig and (every_port or not self.simulated):
            raise ValueError("give either both [gripper] and [board], or simulated = true and no device")
        # Nobody keeps their hands clear of a rig that they take for simulated.
        if self.simulated and not all(map(_SIMULATOR_PORT.fullmatch, ports)):
            raise ValueError("with simulated = true, each port must be a simulator's socket://127.0.0.1:PORT")
        if twice := _repeated(every_port):
            raise ValueError(f"two devices have the port {twice}")
        return self

    @model_validator(mode="after")
    def _streams_fit_a_trial(self) -> Self:
        names = _OWN_STREAMS + [name for each in self.instruments for name in each.driver.streams]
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
    return config.model_copy(update={"state_dir": path.parent / config.state_dir.expanduser()})


def _repeated(names: list[str]) -> str | None:
    return next((name for name in names if names.count(name) > 1), None)
