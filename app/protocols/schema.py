"""What a protocol file holds."""

import itertools
from collections.abc import Iterable, Sequence
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Literal, Self, TypeVar

from pydantic import Field, model_validator

from app.core.errors import Refusal
from app.core.text import Code, Line, Note
from app.protocols.fields import Key, Measure, Misfit, Part, inputs_of
from devices.station.messages import GraspSettings

Band = tuple[float, float]
FileKind = Literal["photo", "spectrum", "thermal", "series"]
Path = tuple[str | int, ...]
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
        for band, path in (
            (window, ("min_hours",)),
            (self.temperature_c, ("temperature_c", 0)),
            (self.rh_pct, ("rh_pct", 0)),
        ):
            if band and band[0] > band[1]:
                raise Misfit(f"{self.label} has a range that starts above its end", *path)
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
    files: FileKind | None = None
    """Set when the step takes files of this kind, which give its first stream."""

    def positions_but(self, taken: Iterable[int]) -> list[int]:
        return sorted(set(range(1, self.positions + 1)).difference(taken))


class Record(BaseStep):
    kind: Literal["record"] = "record"
    fields: tuple[Measure, ...] = Field(min_length=1, max_length=100)
    destructive: bool = False

    @cached_property
    def inputs(self) -> list[Measure]:
        return inputs_of(self.fields)

    @cached_property
    def later(self) -> dict[str, float]:
        """By key, the hours after which each value is due that the record waits for."""
        return {one.key: one.after_hours for one in self.inputs if one.after_hours and one.required}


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
    def _names_are_distinct(self) -> Self:
        steps = [(("steps", index), step) for index, step in enumerate(self.steps)]
        levels = [
            (("factors", index, "levels"), level.casefold())
            for index, factor in enumerate(self.factors)
            for level in factor.levels
        ]
        streams = [
            ((*path, "streams"), stream)
            for path, step in steps
            if isinstance(step, Capture)
            for stream in step.streams
        ]
        measures = [(path, one) for path, measure in self.placed_measures() for one in measure.spread]
        # A dataset's row joins the captures of all steps, so they can't share a stream.
        _require_distinct("stream", streams)
        _require_distinct("group", levels)
        _require_distinct("step key", [(path, step.key) for path, step in steps], STAGES_WITHOUT_STEP)
        _require_distinct("name", [((*path, "label"), step.label.casefold()) for path, step in steps])
        _require_distinct(
            "field key",
            [(path, measure.key) for path, measure in measures],
            [*RESERVED_KEYS, *(f"{hold.key}_hours" for hold in self.holds)],
        )
        _require_distinct(
            "name", [((*path, "label"), measure.heading.casefold()) for path, measure in measures]
        )
        for path, level in levels:
            if "/" in level:
                raise Misfit("a group's name can't hold a slash, which joins crossed groups", *path)
        return self

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if self.target not in self.measures:
            raise Misfit(f"the target “{self.target}” is not a field", "target")
        destroyed = False
        for index, step in enumerate(self.steps):
            if unknown := set(step.only_for).difference(*(factor.levels for factor in self.factors)):
                message = f"{step.label} is for the group “{min(unknown)}”, which does not exist"
                raise Misfit(message, "steps", index, "only_for")
            if destroyed and not isinstance(step, Record):
                raise Misfit(f"{step.label} can't follow a destructive step", "steps", index)
            destroyed |= isinstance(step, Record) and step.destructive and not step.only_for
        return self

    @model_validator(mode="after")
    def _formulas_fit(self) -> Self:
        numbers = [key for key, measure in self.measures.items() if measure.type == "number"]
        paths = {measure.key: path for path, measure in self.placed_measures()}
        for path, measure in self.placed_measures():
            if unknown := measure.sources.difference(numbers):
                known = ", ".join(key for key in numbers if key != measure.key) or "none"
                message = (
                    f"the formula of {measure.label} uses “{min(unknown)}”. The number fields are: {known}"
                )
                raise Misfit(message, *path, "formula")
            if measure.after_hours and path[0] == "fields":
                raise Misfit(f"{measure.label} can be taken later only in a record", *path, "after_hours")
        try:
            _ = self.derived
        except CycleError as cycle:
            key = cycle.args[1][0]
            message = f"the formula of {self.measures[key].label} leads back to itself"
            raise Misfit(message, *paths[key], "formula") from None
        return self

    def placed_measures(self) -> list[tuple[Path, Measure]]:
        owners: list[tuple[Path, Protocol | Record]] = [((), self)]
        owners += [
            (("steps", index), step) for index, step in enumerate(self.steps) if isinstance(step, Record)
        ]
        return [
            ((*path, "fields", index), measure)
            for path, owner in owners
            for index, measure in enumerate(owner.fields)
        ]

    @cached_property
    def measures(self) -> dict[str, Measure]:
        """Every value that a fruit can have, each replicate among them."""
        return {one.key: one for _, measure in self.placed_measures() for one in measure.spread}

    @cached_property
    def derived(self) -> list[Measure]:
        """Each comes after those that it is worked out from."""
        sources = {
            key: sorted(measure.sources) for key, measure in self.measures.items() if measure.is_derived
        }
        return [self.measures[key] for key in TopologicalSorter(sources).static_order() if key in sources]

    @property
    def inputs(self) -> list[Measure]:
        """What is typed at registration."""
        return inputs_of(self.fields)

    @property
    def results(self) -> list[Measure]:
        """The derived values that are not just a step towards another."""
        used = {key for measure in self.derived for key in measure.sources}
        return [one for key, one in self.measures.items() if one.is_derived and key not in used]

    @cached_property
    def alongside(self) -> dict[str, list[str]]:
        """For each file capture, the unbroken run of them that it is in. They are taken in any order."""
        runs = itertools.groupby(self.steps, lambda step: isinstance(step, Capture) and bool(step.files))
        keys = [[step.key for step in run] for takes_files, run in runs if takes_files]
        return {key: run for run in keys for key in run}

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
    def captures(self) -> list[Capture]:
        return [step for step in self.steps if isinstance(step, Capture)]

    @property
    def grasps(self) -> list[Capture]:
        return [step for step in self.steps if isinstance(step, Capture) and step.grasp]

    @property
    def file_captures(self) -> list[Capture]:
        return [step for step in self.steps if isinstance(step, Capture) and step.files]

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


def _require_distinct(what: str, names: Iterable[tuple[Path, str]], reserved: Iterable[str] = ()) -> None:
    taken = set(reserved)
    for path, name in names:
        if name in taken:
            raise Misfit(f"the {what} “{name}” is already taken", *path)
        taken.add(name)


def input_name(*path: str | int) -> str:
    """What a place in a protocol is called, in the editor's form and in a REST error alike."""
    return ".".join(map(str, ("protocol", *path)))


def step_or_raise(steps: Sequence[StepKind], key: str) -> StepKind:
    for step in steps:
        if step.key == key:
            return step
    known = ", ".join(step.key for step in steps) or "none"
    raise Refusal(f"The step “{key}” does not fit here. Those that do are: {known}.", field="step")
