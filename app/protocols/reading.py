"""Reads a draft as a protocol, or says in the editor's own words what is wrong with each input."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from pydantic import TypeAdapter, ValidationError

from app.core.errors import Problem, Refusal
from app.protocols.draft import (
    ONE_PER_LINE,
    FieldDraft,
    ProtocolDraft,
    Row,
    StepDraft,
    lines,
    replicate_names,
)
from app.protocols.fields import Misfit, read_number
from app.protocols.keys import as_words, new_key
from app.protocols.schema import RESERVED_KEYS, STAGES_WITHOUT_STEP, Path, Protocol, Step, input_name

LABELS = {
    "name": "Name of the protocol",
    "description": "Description",
    "label": "Name",
    "levels": "Groups",
    "only_for": "Only for",
    "min_hours": "Shortest (h)",
    "max_hours": "Longest (h)",
    "temperature_c.0": "Coldest (°C)",
    "temperature_c.1": "Warmest (°C)",
    "rh_pct.0": "Driest (% RH)",
    "rh_pct.1": "Dampest (% RH)",
    "streams": "Streams",
    "positions": "Positions on the fruit",
    "files": "Takes files",
    "grasp.speed_mm_s": "Closing speed (mm/s)",
    "grasp.force_n": "Nominal force (N)",
    "grasp.hold_s": "Squeeze time (s)",
    "type": "Type",
    "unit": "Unit",
    "min": "Least",
    "max": "Greatest",
    "options": "Classes",
    "replicates": "Replicates",
    "formula": "Formula",
    "after_hours": "Taken later by (h)",
    "target": "Field to predict",
    "factors": "The list of factors",
    "fields": "The list of fields",
    "steps": "The list of steps",
}
# By the type of pydantic's error, whose context fills the braces.
_CAUSES = {
    "string_too_short": "is needed",
    "float_type": "is needed",
    "int_type": "is needed",
    "int_from_float": "must be a whole number",
    "string_too_long": "takes at most {max_length} characters",
    "too_short": "needs at least {min_length}",
    "too_long": "takes at most {max_length}",
    "greater_than": "must be above {gt:g}",
    "greater_than_equal": "must be at least {ge:g}",
    "less_than_equal": "must be at most {le:g}",
}
_USUAL_STREAMS = {"photo": ["image"], "spectrum": ["spectrum"], "thermal": ["thermal"], "series": ["series"]}
_STEP: TypeAdapter[Step] = TypeAdapter(Step)


class Reading:
    def __init__(self, draft: ProtocolDraft, saved: Protocol) -> None:
        self._draft = draft = draft.model_copy(deep=True)
        self._messages: dict[str, str] = {}
        _give_keys(draft, saved)
        target = draft.named_fields().get(draft.target)
        if target is None:
            self._messages[input_name("target")] = "Choose the field to predict."
        self._body: dict[str, Any] = {
            "name": draft.name,
            "description": draft.description.replace("\r\n", "\n"),
            "factors": [row.model_dump() | {"levels": lines(row.levels)} for row in draft.factors],
            "fields": self._fields(draft.fields, ()),
            "steps": [self._step(step, ("steps", index)) for index, step in enumerate(draft.steps)],
            "target": target.key if target else "",
        }

    def step(self, index: int) -> Step | None:
        """None while the step has a fault."""
        if not any(name.startswith(input_name("steps", index, "")) for name in self._messages):
            with suppress(ValidationError):
                return _STEP.validate_python(self._body["steps"][index])
        return None

    @property
    def number_keys(self) -> dict[str, str]:
        """What a formula can use, by input name. A new field has its key here before it is saved."""
        rows = self._draft.named_fields()
        return {name: row.key for name, row in rows.items() if row.type == "number" and row.label.strip()}

    def protocol_or_raise(self) -> Protocol:
        try:
            protocol = Protocol.model_validate(self._body)
        except ValidationError as invalid:
            for error in invalid.errors():
                self._explain(error)
        if self._messages:
            raise Refusal.of([Problem(name, message) for name, message in self._messages.items()])
        return protocol

    def _step(self, step: StepDraft, path: Path) -> dict[str, Any]:
        body = step.model_dump(include={"kind", "key", "label", "only_for", "optional"})
        if step.kind == "record":
            return body | {"fields": self._fields(step.fields, path), "destructive": step.destructive}
        if step.kind == "capture":
            body["streams"] = lines(step.streams) or _USUAL_STREAMS.get(step.files, [])
            body["files"] = step.files or None
            body["grasp"] = step.grasp and self._numbers(dict(step.grasp), (*path, "grasp"))
            return body | self._numbers({"positions": step.positions}, path)
        for name in ("temperature_c", "rh_pct"):
            ends = self._numbers(dict(zip("01", getattr(step, name), strict=True)), (*path, name))
            body[name] = None if set(ends.values()) == {None} else list(ends.values())
        return body | self._numbers(step.model_dump(include={"min_hours", "max_hours"}), path)

    def _fields(self, rows: Sequence[FieldDraft], path: Path) -> list[dict[str, Any]]:
        """What was typed for another type than the chosen one is hidden, and so left out."""
        fields = []
        for index, row in enumerate(rows):
            body = row.model_dump(include={"key", "label", "type", "required"})
            if row.type == "number":
                body |= self._numbers(
                    row.model_dump(include={"min", "max", "after_hours"}), (*path, "fields", index)
                )
                body |= {
                    "replicates": replicate_names(row.replicates),
                    "formula": row.formula.strip() or None,
                }
            options = lines(row.options) if row.type in ("choice", "choices") else []
            fields.append(body | {"unit": _unit_of(row), "options": options})
        return fields

    def _numbers(self, typed: Mapping[str, str], path: Path) -> dict[str, float | None]:
        numbers: dict[str, float | None] = dict.fromkeys(typed)
        for name, text in typed.items():
            try:
                numbers[name] = read_number(text) if text.strip() else None
            except ValueError as error:
                self._complain((*path, name), str(error))
        return numbers

    def _explain(self, error: Mapping[str, Any]) -> None:
        path, context = list(error["loc"]), error.get("ctx", {})
        if path[:1] == ["steps"]:
            del path[2:3]  # The step's kind.
        if len(path) > 1 and path[-2] in (*ONE_PER_LINE, "only_for", "replicates"):
            path.pop()
        if isinstance(misfit := context.get("error"), Misfit):
            message = str(misfit)
            self._messages.setdefault(input_name(*path, *misfit.path), f"{message[0].upper()}{message[1:]}.")
        # Pydantic also calls a list too short when it has dropped the faulty rows.
        elif error["type"] != "too_short" or len(error["input"]) < context["min_length"]:
            known = _CAUSES.get(error["type"])
            cause = known.format(**context) if known else error["msg"].removeprefix("Value error, ")
            self._complain(tuple(path), cause)

    def _complain(self, path: Path, cause: str) -> None:
        name = input_name(*path)
        label = next((label for end, label in LABELS.items() if name.endswith(f".{end}")), name)
        self._messages.setdefault(name, f"{self._owner_of(path)}{label} {cause}.")

    def _owner_of(self, path: Path) -> str:
        owner, row = "", self._draft
        for name, index in zip(path[::2], path[1::2], strict=False):
            if name in ("factors", "fields", "steps") and isinstance(index, int):
                row = (rows := getattr(row, str(name)))[index]
                owner = (rows[index].label.strip() or f"New {str(name).removesuffix('s')}") + ": "
        return owner


def _unit_of(row: FieldDraft) -> str | None:
    return (row.type == "number" and row.unit.strip()) or None


def _give_keys(draft: ProtocolDraft, saved: Protocol) -> None:
    fields = list(draft.named_fields().values())
    for row in fields:
        # `mass_g` must not come to hold kilograms.
        was = saved.measures.get(row.key)
        if was and was.unit and was.unit != _unit_of(row) and row.key.endswith(f"_{as_words(was.unit)}"):
            row.key = ""
    _fill(
        "factor", [(row, row.label) for row in draft.factors], {one.key: one.label for one in saved.factors}
    )
    hours = {row.key.removesuffix("_hours"): "" for row in fields if row.key.endswith("_hours")}
    _fill("step", [(row, row.label) for row in draft.steps], saved.stage_labels | hours, *STAGES_WITHOUT_STEP)
    _fill(
        "field",
        [(row, f"{row.label} {_unit_of(row) or ''}") for row in fields],
        {key: f"{measure.label} {measure.unit or ''}" for key, measure in saved.measures.items()},
        *RESERVED_KEYS,
        "position",
        "pi",
        *(f"{step.key}_hours" for step in draft.steps),
    )


def _fill(noun: str, rows: Sequence[tuple[Row, str]], saved: Mapping[str, str], *reserved: str) -> None:
    """A row that was removed and typed again gets its key back. No other row may inherit that key's data."""
    taken = {*reserved, *(row.key for row, _ in rows)}
    for row, label in rows:
        if not row.key:
            freed = (key for key in saved if key not in taken and saved[key].split() == label.split())
            row.key = next(freed, None) or new_key(label, noun, taken | saved.keys())
            taken.add(row.key)
