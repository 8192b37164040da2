"""A protocol as it stands in the editor: all text, and free to be wrong until it is saved.

The whole draft travels in the form, so the server keeps nothing between two presses of a button.
"""

import re
from collections.abc import Iterable
from typing import Any, Literal

from pydantic import BaseModel

from app.protocols.fields import show_value
from app.protocols.schema import Path, Protocol, input_name

ONE_PER_LINE = ("levels", "options", "streams")
_DEEPEST_PATH = 6


class Row(BaseModel):
    key: str = ""
    """Blank until the row is first saved."""
    label: str = ""


class FactorDraft(Row):
    levels: str = ""


class FieldDraft(Row):
    type: str = "number"
    unit: str = ""
    min: str = ""
    max: str = ""
    options: str = ""
    required: bool = False
    replicates: str = ""
    formula: str = ""
    after_hours: str = ""


class GraspDraft(BaseModel):
    speed_mm_s: str = ""
    force_n: str = ""
    hold_s: str = ""


class StepDraft(Row):
    kind: Literal["hold", "capture", "record"]
    only_for: list[str] = []
    optional: bool = False
    min_hours: str = ""
    max_hours: str = ""
    temperature_c: tuple[str, str] = ("", "")
    rh_pct: tuple[str, str] = ("", "")
    streams: str = ""
    positions: str = "1"
    grasp: GraspDraft | None = None
    files: str = ""
    fields: list[FieldDraft] = []
    destructive: bool = False


class ProtocolDraft(BaseModel):
    name: str = ""
    description: str = ""
    factors: list[FactorDraft] = []
    fields: list[FieldDraft] = []
    steps: list[StepDraft] = []
    target: str = ""
    """The input name of the chosen field, since a new field has no key yet."""

    @property
    def levels(self) -> list[str]:
        return [level for factor in self.factors for level in lines(factor.levels)]

    @property
    def row_keys(self) -> set[tuple[str, str]]:
        rows: dict[str, Iterable[Row]] = {
            "factors": self.factors,
            "steps": self.steps,
            "fields": self.named_fields().values(),
        }
        return {(name, row.key) for name in rows for row in rows[name]}

    def placed_fields(self) -> list[tuple[Path, FieldDraft]]:
        placed: list[tuple[Path, FieldDraft]] = [(("fields", at), row) for at, row in enumerate(self.fields)]
        for index, step in enumerate(self.steps):
            placed += [(("steps", index, "fields", at), row) for at, row in enumerate(step.fields)]
        return placed

    def named_fields(self) -> dict[str, FieldDraft]:
        return {input_name(*path): row for path, row in self.placed_fields()}


def lines(text: str) -> list[str]:
    return [line.strip() for line in text.split("\n") if line.strip()]


def replicate_names(text: str) -> list[str]:
    """From their number, or from their names with commas between."""
    if re.fullmatch(r"[1-9][0-9]?", text.strip()):
        return [str(number) for number in range(1, int(text) + 1)]
    return [name.strip() for name in text.split(",") if name.strip()]


def draft_of(protocol: Protocol) -> ProtocolDraft:
    draft = ProtocolDraft.model_validate(as_text(protocol.model_dump(exclude_none=True)))
    draft.target = next(name for name, row in draft.named_fields().items() if row.key == protocol.target)
    return draft


def as_text(value: Any, name: str = "") -> Any:
    if name in ONE_PER_LINE:
        return "\n".join(value)
    if name == "replicates":
        return (
            str(len(value)) if value and list(value) == replicate_names(str(len(value))) else ", ".join(value)
        )
    if isinstance(value, dict):
        return {key: as_text(part, key) for key, part in value.items()}
    if isinstance(value, tuple):
        return [as_text(part) for part in value]
    return value if isinstance(value, bool) else show_value(value)


def nested(inputs: Iterable[tuple[str, object]]) -> object:
    """Turns inputs named as in `protocol.steps.2.label` into the shape of a `ProtocolDraft`."""
    typed = [(name.split(".", _DEEPEST_PATH), value) for name, value in inputs]
    return _branch([(path[1:], value) for path, value in typed if path[0] == input_name()], "")


def _branch(typed: list[tuple[list[str], object]], name: str) -> object:
    children: dict[str, list[tuple[list[str], object]]] = {}
    for path, value in typed:
        if path:
            children.setdefault(path[0], []).append((path[1:], value))
    if typed and not children:
        return [value for _, value in typed] if name == "only_for" else typed[-1][1]
    branches = {key: _branch(child, key) for key, child in children.items()}
    # A browser sends inputs in the order of the page, which is that of their numbers.
    return list(branches.values()) if "0" in branches else branches
