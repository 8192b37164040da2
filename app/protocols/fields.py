"""Typed fields, and how a typed-in value becomes a stored one."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from statistics import fmean
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from app.core.errors import Problem, Refusal
from app.core.text import Line, storable
from app.protocols.formulas import parse
from app.protocols.keys import as_words

_LONGEST_KEY = 48
Key = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*$", max_length=_LONGEST_KEY)]
Value = float | bool | str | list[str]

_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?", re.ASCII)
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_YES_NO = {
    "yes": True,
    "y": True,
    "true": True,
    "1": True,
    "no": False,
    "n": False,
    "false": False,
    "0": False,
}


class Misfit(ValueError):
    """Says where in a part the fault is, so that the editor can show it beside the right input."""

    def __init__(self, message: str, *path: str | int) -> None:
        super().__init__(message)
        self.path = path


class Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Measure(Part):
    key: Key
    label: Line
    type: Literal["number", "choice", "choices", "yes_no", "text"] = "number"
    unit: Line | None = None
    min: float | None = None
    max: float | None = None
    options: tuple[Line, ...] = Field(default=(), max_length=1000)
    required: bool = True
    replicates: tuple[Line, ...] = Field(default=(), max_length=12)
    """A name for each reading. Each is a field of its own, and this field is their mean."""
    formula: Line | None = None
    """Over the keys of other number fields."""
    after_hours: float | None = Field(default=None, gt=0, le=100_000)
    """Set for a value that is added this long after the rest of its record."""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.type in ("choice", "choices") and not self.options:
            raise Misfit(f"{self.label} needs classes to choose from", "options")
        if len(set(self.options)) < len(self.options):
            raise Misfit(f"{self.label} lists a class twice", "options")
        if self.type == "choices" and any(";" in option for option in self.options):
            raise Misfit(
                f"{self.label} can't have a semicolon in a class: it parts them in sheets", "options"
            )
        if self.min is not None and self.max is not None and self.min > self.max:
            raise Misfit(f"{self.label} has its least value above its greatest", "min")
        return self

    @model_validator(mode="after")
    def _can_be_derived(self) -> Self:
        if self.is_derived and self.type != "number":
            raise Misfit(f"{self.label} must be a number to have replicates or a formula", "type")
        if len(self.replicates) == 1:
            raise Misfit(f"{self.label} needs two replicates or more, or none", "replicates")
        if any("," in name for name in self.replicates):
            raise Misfit(f"{self.label} can't have a comma in the name of a replicate", "replicates")
        if self.formula and (self.replicates or self.after_hours):
            raise Misfit(f"{self.label} has a formula, so it is neither repeated nor taken later", "formula")
        try:
            _ = self.sources
        except ValueError as error:
            raise Misfit(f"the formula of {self.label} {error}", "formula") from None
        return self

    @property
    def is_derived(self) -> bool:
        return bool(self.formula or self.replicates)

    @property
    def inputs(self) -> list["Measure"]:
        """What is typed for this field: itself, its replicates, or nothing."""
        return [] if self.formula else self._replicated or [self]

    @cached_property
    def _replicated(self) -> list["Measure"]:
        shared = self.model_dump(exclude={"key", "label", "replicates"})
        # Named for the replicate where that can be spelt, so that a new order relabels no value.
        ends = [f"_{as_words(name)[:16] or number}" for number, name in enumerate(self.replicates, 1)]
        return [
            Replicate.model_construct(
                key=self.key[: _LONGEST_KEY - len(end)] + end,
                label=f"{self.label} {'#' * name.isdecimal()}{name}",
                name=name,
                whole=self.heading,
                **shared,
            )
            for name, end in zip(self.replicates, ends, strict=True)
        ]

    @property
    def spread(self) -> list["Measure"]:
        """Its replicates, if it has any, and then itself."""
        return [*self._replicated, self]

    @cached_property
    def sources(self) -> set[str]:
        """The keys of the fields that it is worked out from."""
        return parse(self.formula).keys if self.formula else {one.key for one in self._replicated}

    def derive(self, values: Mapping[str, Any]) -> float | None:
        """None while a value is missing. Raises ValueError as `read` does."""
        known = [values[key] for key in self.sources if key in values]
        if not known or (self.formula and len(known) < len(self.sources)):
            return None
        try:
            number = parse(self.formula).compute(values) if self.formula else fmean(known)
        except ZeroDivisionError:
            raise ValueError("would need a division by zero") from None
        except (OverflowError, ValueError):
            number = math.nan
        if not math.isfinite(number):
            raise ValueError("would not be a number")
        # The noise of binary fractions must not put a value on its limit out of range.
        number = float(f"{number:.12g}") + 0.0
        # Replicates were each held to the range that stood when they were typed.
        return self._in_range(number) if self.formula else number

    def show(self, value: object) -> str:
        """For a page. Sheets, datasets and the REST API get a derived value's every digit."""
        return show_value(float(f"{value:.5g}") if self.is_derived and value is not None else value)

    @property
    def heading(self) -> str:
        return f"{self.label} ({self.unit})" if self.unit else self.label

    def read(self, given: object) -> Value:
        """Raises ValueError with the rest of a sentence that starts with the field's label."""
        if self.type == "number":
            return self._in_range(read_number(given))
        if self.type == "choices":
            named = given if isinstance(given, list) else str(given).split(";")
            chosen = {self._option(name) for name in named}
            return [option for option in self.options if option in chosen]
        if self.type == "choice":
            return self._option(given)
        if self.type == "yes_no":
            if (answer := _YES_NO.get(str(given).strip().lower())) is None:
                raise ValueError(f"must be yes or no, not “{given!s:.40}”")
            return answer
        if not isinstance(given, str) or len(given) > 2000:
            raise ValueError("must be text of at most 2,000 characters")
        return storable(given.strip())

    def _option(self, given: object) -> str:
        name = storable(show_value(given) if isinstance(given, float) else str(given).strip())
        if name in self.options:
            return name
        alike = [option for option in self.options if option.casefold() == name.casefold()]
        if len(alike) != 1:
            raise ValueError(f"must be one of {', '.join(self.options)}, not “{name:.40}”")
        return alike[0]

    def _in_range(self, number: float) -> float:
        unit = f" {self.unit}" if self.unit else ""
        if self.min is not None and number < self.min:
            raise ValueError(f"must be at least {show_value(self.min)}{unit}, not {self.show(number)}")
        if self.max is not None and number > self.max:
            raise ValueError(f"must be at most {show_value(self.max)}{unit}, not {self.show(number)}")
        return number


class Replicate(Measure):
    name: str
    whole: str
    """The heading of the field that is the mean of this one and its fellows."""


def read_number(given: object) -> float:
    """Takes a decimal point or a decimal comma."""
    text = str(given).strip().replace("−", "-")
    if not _NUMBER.fullmatch(text) or not math.isfinite(number := float(text.replace(",", "."))):
        raise ValueError(f"must be a number, not “{text:.40}”")
    if _MAYBE_THOUSANDS.fullmatch(text):
        raise ValueError(
            f"“{text}” could be {text.replace(',', '')} or {text.replace(',', '.')}: type one of those"
        )
    return number


def inputs_of(measures: Iterable[Measure]) -> list[Measure]:
    return [one for measure in measures for one in measure.inputs]


def spread_of(measures: Iterable[Measure]) -> list[Measure]:
    return [one for measure in measures for one in measure.spread]


def read_values(measures: Sequence[Measure], given: Mapping[str, object]) -> dict[str, Value]:
    """Blank values are left out. Whether enough is given is for the fruit's history to say."""
    by_key = {one.key: one for one in inputs_of(measures)}
    derived = {measure.key: measure for measure in measures if measure.is_derived}
    values, problems = {}, []
    for key, value in given.items():
        if value is None or value == [] or (isinstance(value, str) and not value.strip()):
            continue
        if key in derived:
            sources = ", ".join(sorted(derived[key].sources))
            problems.append(Problem(key, f"{derived[key].label} is worked out from {sources}: give those."))
            continue
        if key not in by_key:
            problems.append(
                Problem(key, f"There is no field {key:.60} here. The fields are: {', '.join(by_key)}.")
            )
            continue
        try:
            values[key] = by_key[key].read(value)
        except ValueError as error:
            problems.append(Problem(key, f"{by_key[key].label} {error}."))
    if problems:
        raise Refusal.of(problems)
    return values


def show_value(value: object) -> str:
    """The text that `Measure.read` reads back as the same value, for a number to 15 digits."""
    if value is None:
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.15g}"
    return "; ".join(value) if isinstance(value, list) else str(value)
