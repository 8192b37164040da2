"""What a station and the server say to each other, under `/api/v1/station` with the station's token.

| call | body | reply |
|---|---|---|
| `POST /status` | `Status`, on every change and every `HEARTBEAT_S` | `Attention` |
| `GET /wait?stops=N` | | `Attention`, once it has news or after `LONG_POLL_S` |
| `POST /claim` | | `Claim`; an order is handed out once and never again |
| `POST /grasps/{id}/progress` | `Progress` | 204; safe to send twice |
| `PUT /grasps/{id}/trial` | `Recording` | 204; safe to send twice |
| `POST /live` | `LiveFrame` | 204; may be dropped |
"""

from typing import Annotated, Literal, Self
from uuid import UUID

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

HEARTBEAT_S = 1.0
LONG_POLL_S = 5.0
BOARD_RATES_HZ = {"pressure": 20.0, "vibration": 200.0}
FULL_SCALE = 1023
SIMULATED_FIRMWARE = "simulator 1"

# A device's text may hold a NUL, which PostgreSQL can't store.
Sentence = Annotated[str, Field(max_length=500), AfterValidator(lambda text: text.replace("\0", "\ufffd"))]
Count = Annotated[int, Field(ge=-32768, le=32767)]
GripperState = Literal["unreachable", "inactive", "activating", "open", "moving", "closed", "fault"]
Command = Literal["release", "activate"]


class Message(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Status(Message):
    simulated: bool
    gripper: GripperState
    problem: Sentence | None = None
    """Why a grasp can't start, and what to do about it. None when the rig is sound."""
    arm_s: float = Field(default=0, ge=0, le=600)
    """The most time that an arm's moves add to a grasp."""
    is_first: bool = False
    """The station has just started, so any order that waits for it was given while it was down."""
    bins: list[Sentence] = Field(default_factory=list, max_length=100)
    """The names of the arm's taught bins."""


class Attention(Message):
    stops: int
    """How often Stop has been pressed. It is a count, so that a lost reply can't lose a Stop."""
    work: bool
    """Whether an order waits to be claimed."""


class GraspSettings(Message):
    speed_mm_s: float = Field(default=50, ge=20, le=150)
    force_n: float = Field(default=20, ge=20, le=235)
    """Nominal: the gripper limits its current and has no force sensor."""
    hold_s: float = Field(default=5, ge=0.2, le=60)


class Specimen(Message):
    """What a simulated rig needs to imagine a fruit. A real rig is never told."""

    seed: int
    diameter_mm: float | None = None
    mass_g: float | None = None
    frozen_h: float = 0
    squeezes: int = 0
    """How often it has been grasped before."""
    reference: bool = False
    """Not a fruit, but the lab's reference object, which never changes."""


class GraspOrder(Message):
    id: UUID
    settings: GraspSettings
    specimen: Specimen | None = None
    sorting: bool = False
    """The arm waits at its grasp pose afterwards, for the order that names a bin."""
    bin: str | None = None
    """Nothing is recorded: the fruit is gripped again, and let go over this bin."""


class Claim(Message):
    grasp: GraspOrder | None = None
    command: Command | None = None
    stops: int
    """The count of Stops at the claim: any later one voids the order."""
    start_within_s: float
    """Counted from when the station sent its claim, so that a slow reply can't fire late."""


class Progress(Message):
    phase: Literal["closing", "holding", "opening", "binned", "failed", "cancelled"]
    detail: Sentence | None = None
    moved: bool = True
    """False only if it is certain that no closing byte was sent."""


class Stream(Message):
    time_s: list[float] = Field(min_length=1, max_length=100_000)
    """By the device's clock, from the start of the recording. All streams share that zero."""
    values: list[list[Count]]
    """Raw counts, a row for each time."""

    @model_validator(mode="after")
    def _is_rectangular(self) -> Self:
        if len(self.values) != len(self.time_s):
            raise ValueError("needs a row of values for each time")
        if len({len(row) for row in self.values}) != 1 or not self.values[0]:
            raise ValueError("needs rows of one width")
        return self


class Recording(Message):
    """A finished grasp: `pressure` (36 cells, row by row), `vibration` (1) and `position` (1)."""

    streams: dict[Sentence, Stream] = Field(min_length=1, max_length=16)
    phases: dict[Literal["closing", "holding", "opening"], float]
    """When each phase began, on the streams' clock."""
    simulated: bool
    firmware: Sentence
    calibration: dict[Sentence, float]
    """Holds `open_count`, `closed_count` and `stroke_mm`, which turn `position` into millimetres."""
    rates_hz: dict[Sentence, float] = Field(default_factory=lambda: dict(BOARD_RATES_HZ))
    """The rates that the board's streams should have."""
    full_scale: int = FULL_SCALE
    """The greatest count that the board can read."""
    lost_frames: int = 0
    flags: dict[Sentence, Sentence] = Field(default_factory=dict)
    """Failed quality checks: a short key and what it means. A trial with any is not a good one."""


class LiveFrame(Message):
    """The signals since the last frame, small enough for a PostgreSQL notification."""

    grasp: UUID
    time_s: float
    pressure: list[Count] = Field(max_length=256)
    vibration: list[Count] = Field(max_length=400)
    opening_mm: float | None = None
    full_scale: int = FULL_SCALE
