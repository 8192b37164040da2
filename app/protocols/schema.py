"""What a protocol file holds."""

import itertools
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Literal, Self, TypeVar

from pydantic import Field, model_validator

from app.core.errors import Refusal
from app.core.text import Code, Line, Note
from app.protocols.fields import Key, Measure, Part
from devices.station.messages import GraspSettings

Band = tuple[float, float]
STAGES_WITHOUT_STEP = {"registered": "Registered", "done": "Finished", "withdrawn": "Withdrawn"}
# A fruit's fields stand beside these in the REST API and in sheets.
RESERVED_KEYS = frozenset(
    [
        "attributes",
        "batch",
        "code",
        "deviations",
        "due_at",
        "fields",
        "group",
        "id",
        "inside",
        "next_step",
        "overdue_at",
        "place",
        "stage",
        "tray",
        "trials",
        "version",
    ]
)


class Factor(Part):
    key: Key
    label: Line
    levels: tuple[Code, ...] = Field(min_length=2, max_length=20)


class BaseStep(Part):
    key: Key
    label: Line
    only_for: tuple[Code, ...] = ()
    """Levels of the factors. Empty means every fruit."""
    optional: bool = False

    def applies_to(self, group: str | None) -> bool:
        return not self.only_for or (
            group is not None and not set(self.only_for).isdisjoint(group.split("/"))
        )


class Hold(BaseStep):
    kind: Literal["hold"] = "hold"
    min_hours: float | None = Field(default=None, ge=0, le=100_000)
    max_hours: float | None = Field(default=None, gt=0, le=100_000)
    temperature_c: Band | None = None
    rh_pct: Band | None = None

    @model_validator(mode="after")
    def _ranges_ascend(self) -> Self:
        window = (self.min_hours or 0, self.max_hours or 100_000)
        if any(band and band[0] > band[1] for band in (window, self.temperature_c, self.rh_pct)):
            raise ValueError(f"{self.label} has a range that starts above its end")
        return self

    @property
    def window(self) -> str:
        if self.min_hours is not None and self.max_hours is not None:
            return f"{self.min_hours:g} to {self.max_hours:g} h"
        if self.min_hours is not None:
            return f"at least {self.min_hours:g} h"
        return "any length" if self.max_hours is None else f"at most {self.max_hours:g} h"


class Capture(BaseStep):
    kind: Literal["capture"] = "capture"
    streams: tuple[Code, ...] = Field(min_length=1, max_length=64)
    positions: int = Field(default=1, ge=1, le=24)
    grasp: GraspSettings | None = None
    """Set when a station's gripper takes the capture."""


class Record(BaseStep):
    kind: Literal["record"] = "record"
    fields: tuple[Measure, ...] = Field(min_length=1, max_length=100)
    destructive: bool = False


Step = Hold | Capture | Record
StepKind = TypeVar("StepKind", bound=BaseStep)


class Protocol(Part):
    name: Line
    description: Note = ""
    factors: tuple[Factor, ...] = Field(default=(), max_length=3)
    fields: tuple[Measure, ...] = Field(default=(), max_length=100)
    """Taken at registration."""
    steps: tuple[Annotated[Step, Field(discriminator="kind")], ...] = Field(min_length=1, max_length=50)
    target: Key

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        levels = [level for factor in self.factors for level in factor.levels]
        step_keys = [step.key for step in self.steps]
        field_keys = [measure.key for measure in self._all_measures()]
        hour_keys = [f"{hold.key}_hours" for hold in self.holds]
        streams = [stream for step in self.steps if isinstance(step, Capture) for stream in step.streams]
        for what, names in (
            # A dataset's row joins the captures of all steps, so they can't share a stream.
            ("stream", streams),
            ("group", [level.casefold() for level in levels]),
            ("step key", [*step_keys, *STAGES_WITHOUT_STEP]),
            ("field key", [*field_keys, *hour_keys, *RESERVED_KEYS]),
        ):
            if taken := [name for name, uses in Counter(names).items() if uses > 1]:
                raise ValueError(f"the {what} “{taken[0]}” is already taken")
        if any("/" in level for level in levels):
            raise ValueError("a group's name can't hold a slash, which joins crossed groups")
        if self.target not in field_keys:
            raise ValueError(f"the target “{self.target}” is not a field")
        destroyed = False
        for step in self.steps:
            if unknown := set(step.only_for) - set(levels):
                raise ValueError(f"{step.label} is for the group “{unknown.pop()}”, which does not exist")
            if destroyed and not isinstance(step, Record):
                raise ValueError(f"{step.label} can't follow a destructive step")
            destroyed |= isinstance(step, Record) and step.destructive and not step.only_for
        return self

    def _all_measures(self) -> list[Measure]:
        return [*self.fields, *(measure for record in self.records for measure in record.fields)]

    @cached_property
    def measures(self) -> dict[str, Measure]:
        return {measure.key: measure for measure in self._all_measures()}

    @cached_property
    def order(self) -> dict[str, int]:
        return {step.key: index for index, step in enumerate(self.steps)}

    @cached_property
    def groups(self) -> list[str]:
        crossed = itertools.product(*(factor.levels for factor in self.factors))
        return ["/".join(levels) for levels in crossed if levels]

    @cached_property
    def stage_labels(self) -> dict[str, str]:
        return STAGES_WITHOUT_STEP | {step.key: step.label for step in self.steps}

    @property
    def holds(self) -> list[Hold]:
        return [step for step in self.steps if isinstance(step, Hold)]

    @property
    def records(self) -> list[Record]:
        return [step for step in self.steps if isinstance(step, Record)]

    @property
    def grasps(self) -> list[Capture]:
        return [step for step in self.steps if isinstance(step, Capture) and step.grasp]

    @cached_property
    def has_positions(self) -> bool:
        return any(isinstance(step, Capture) and step.positions > 1 for step in self.steps)

    def step(self, key: str) -> Step:
        return self.steps[self.order[key]]

    def group_or_raise(self, name: str) -> str:
        for group in self.groups:
            if group.casefold() == name.casefold():
                return group
        known = ", ".join(self.groups) or "none"
        raise Refusal(f"There is no group “{name}”. This study's groups are: {known}.", field="group")


def step_or_raise(steps: Sequence[StepKind], key: str) -> StepKind:
    for step in steps:
        if step.key == key:
            return step
    known = ", ".join(step.key for step in steps) or "none"
    raise Refusal(f"The step “{key}” does not fit here. Those that do are: {known}.", field="step")
