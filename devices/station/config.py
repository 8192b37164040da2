"""The one TOML file that sets a station up."""

import tomllib
from pathlib import Path
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, HttpUrl, ValidationError, model_validator

from devices.gripper.units import STOCK_FINGERS, Calibration
from devices.station.errors import StationError


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class DeviceConfig(_Table):
    port: Annotated[str, Field(min_length=1)]


class GripperConfig(DeviceConfig):
    calibration: Calibration = STOCK_FINGERS


class StationConfig(_Table):
    server: HttpUrl
    token: Annotated[str, Field(pattern=r"^[!-~]+$", repr=False)]
    state_dir: Path
    simulated: bool = False
    gripper: GripperConfig | None = None
    board: DeviceConfig | None = None

    @model_validator(mode="after")
    def _is_real_or_simulated(self) -> Self:
        if [self.gripper, self.board].count(None) != (2 if self.simulated else 0):
            raise ValueError("give either both [gripper] and [board], or simulated = true")
        return self


def load_config(path: Path) -> StationConfig:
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
