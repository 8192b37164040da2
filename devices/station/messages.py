"""What a station and the server say to each other, under `/api/v1/station` with the station's token.

| call | body | reply |
|---|---|---|
| `POST /status` | `Status`, on every change and every `HEARTBEAT_S` | `Attention` |
| `GET /wait?stops=N` | | `Attention`, once it has news or after `LONG_POLL_S` |
| `POST /claim` | | `Claim`; an order is handed out once and never again |
| `POST /grasps/{id}/progress` | `Progress` | 204; safe to send twice |
| `PUT /grasps/{id}/trial` | `Recording` | 204; safe to send twice |
| `POST /live` | `LiveFrame` | 204; may be dropped |
| `GET /folders` | | `Connections` |
| `POST /folders/{connection}/files?SavedFile` | the file's bytes | `Receipt`; safe to send twice |
| `GET /balance` | | `WeighingDue`, once one is or after `LONG_POLL_S` |
| `PUT /balance` | `Weighing` | 204; safe to send twice |
"""

from collections.abc import Collection
from typing import Annotated, Literal, Self
from uuid import UUID

from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict, Field, model_validator

HEARTBEAT_S = 1.0
LONG_POLL_S = 5.0
BOARD_RATES_HZ = {"pressure": 20.0, "vibration": 200.0, "haptic": 100.0}
USUAL_SENSORS = ("pressure", "vibration")
"""What a board has fitted, unless its station says otherwise."""
LARGEST_FILE_BYTES = 64 * 2**20
WEIGH_WITHIN_S = 5.0
FULL_SCALE = 1023
SIMULATED_FIRMWARE = "simulator 1"

# A device's text may hold a NUL, which PostgreSQL can't store.
Sentence = Annotated[str, Field(max_length=500), AfterValidator(lambda text: text.replace("\0", "\ufffd"))]
Count = Annotated[int, Field(ge=-32768, le=32767)]
GripperState = Literal["unreachable", "inactive", "activating", "open", "moving", "closed", "fault"]
Command = Literal["release", "activate"]


def board_rates_hz(streams: Collection[str]) -> dict[str, float]:
    return {name: rate_hz for name, rate_hz in BOARD_RATES_HZ.items() if name in streams}


class Message(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class FolderReport(Message):
    name: Sentence
    problem: Sentence | None = None
    connection: UUID | None = None
    """The one that the counts are of. They count the files that are in the folder now."""
    sent: int = 0
    waiting: int = 0
    earlier: int = 0
    """There before the connection, and so not sent."""
    refused: int = 0
    refusals: list[Sentence] = Field(default_factory=list, max_length=10)
    """The names of the latest refused files, each with its cause."""


class Status(Message):
    simulated: bool
    gripper: GripperState | None
    """None for a station that has only folders or a balance."""
    problem: Sentence | None = None
    """Why a grasp can't start, and what to do about it. None when the rig is sound."""
    arm_s: float = Field(default=0, ge=0, le=600)
    """The most time that an arm's moves add to a grasp."""
    is_first: bool = False
    """The station has just started, so any order that waits for it was given while it was down."""
    bins: list[Sentence] = Field(default_factory=list, max_length=100)
    """The names of the arm's taught bins."""
    streams: list[Sentence] = Field(default_factory=lambda: [*USUAL_SENSORS, "position"], max_length=32)
    """What a grasp can record."""
    folders: list[FolderReport] = Field(default_factory=list, max_length=20)
    has_balance: bool = False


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
    position: int = 1
    """Which of its sides the jaws touch."""


class GraspOrder(Message):
    id: UUID
    settings: GraspSettings
    streams: tuple[Sentence, ...] = USUAL_SENSORS
    """The step's. The board's other sensors are neither recorded nor checked."""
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
    """A grasp: `position` (1), and any of `pressure` (36, by rows), `vibration` (1), `haptic` (2)."""

    streams: dict[Sentence, Stream] = Field(min_length=1, max_length=16)
    phases: dict[Literal["closing", "holding", "opening"], float]
    """When each phase began, on the streams' clock."""
    simulated: bool
    firmware: Sentence
    calibration: dict[Sentence, float]
    """Holds `open_count`, `closed_count` and `stroke_mm`, which turn `position` into millimetres."""
    rates_hz: dict[Sentence, float] = Field(default_factory=lambda: board_rates_hz(USUAL_SENSORS))
    """The rates that the board's streams should have."""
    full_scale: int = FULL_SCALE
    """The greatest count that the board can read."""
    lost_frames: int = 0
    flags: dict[Sentence, Sentence] = Field(default_factory=dict)
    """Failed quality checks: a short key and what it means. A trial with any is not a good one."""


class Trace(Message):
    rate_hz: float = Field(gt=0)
    channels: list[Annotated[list[Count], Field(max_length=250)]] = Field(max_length=2)


class LiveFrame(Message):
    """The signals since the last frame, small enough for a PostgreSQL notification."""

    grasp: UUID
    time_s: float
    pressure: list[Count] = Field(max_length=256)
    """The latest scan, if the grasp records any."""
    traces: dict[Sentence, Trace] = Field(default_factory=dict, max_length=2)
    """The board's other streams, up to `time_s`."""
    opening_mm: float | None = None
    full_scale: int = FULL_SCALE


class Connection(Message):
    """A person has connected a folder to a study. The station is not told which."""

    id: UUID
    age_s: float
    """An age, since the station's clock may differ from the server's."""
    is_paused: bool
    resends: int
    """How often the refused files have been asked for. It is a count, so that a lost reply loses nothing."""
    sweeps: int
    """How often the files from before the connection have been asked for."""


class Connections(Message):
    by_folder: dict[str, Connection]


class SavedFile(Message):
    name: Sentence
    saved_at: AwareDatetime
    simulated: bool


class Receipt(Message):
    refusal: str | None


class WeighingDue(Message):
    number: int | None


class Weighing(Message):
    number: int = Field(ge=0, lt=2**63)
    """It answers every request up to this one, as the balance was asked after them all."""
    mass_g: float | None = None
    problem: Sentence | None = None
