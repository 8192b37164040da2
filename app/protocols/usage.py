"""The parts of a protocol that recorded data rests on, and the amendments that would harm that data."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import func, select

from app.core.errors import Problem
from app.core.text import some_of
from app.fruit.models import EventRow, Fruit
from app.grasps.models import IS_UNDER_WAY, Grasp
from app.protocols.fields import Measure, spread_of
from app.protocols.schema import Capture, Protocol, input_name
from app.studies.access import OpenStudy
from app.trials.models import Trial


@dataclass
class Usage:
    groups: set[str] = field(default_factory=set)
    steps: dict[str, int] = field(default_factory=dict)
    """The highest position taken at each; 0 where there are none."""
    fields: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    """The texts recorded in each, which for a choice are its classes."""

    def note(self, step: str | None, data: Mapping[str, Any]) -> None:
        if step:
            self.steps[step] = max(self.steps.get(step, 0), data.get("position", 0))
        if data.get("group"):
            self.groups.add(data["group"])
        for key, value in data.get("fields", {}).items():
            values = value if isinstance(value, list) else [value]
            self.fields[key].update(text for text in values if isinstance(text, str))
        if corrected := data.get("data"):
            self.note(step, corrected)

    def has_values(self, protocol: Protocol, measure: Measure) -> bool:
        """Typed ones, or ones that are worked out from those."""
        known = set(self.fields)
        for one in protocol.derived:
            if one.sources <= known if one.formula else one.sources & known:
                known.add(one.key)
        return measure.key in known


def usage_of(study: OpenStudy) -> Usage:
    """Undone and corrected events count too: they are still shown, and can be brought back."""
    db, usage = study.call.db, Usage()
    events = select(EventRow.step, EventRow.data).join(Fruit).where(Fruit.study_id == study.row.id)
    for step, data in db.execute(events):
        usage.note(step, data)
    for grasp in db.scalars(select(Grasp).where(Grasp.study_id == study.row.id, IS_UNDER_WAY)):
        usage.note(grasp.step, {"position": grasp.position})
    per_trial = select(func.jsonb_object_keys(Trial.fields)).where(Trial.study_id == study.row.id)
    usage.note(None, {"fields": dict.fromkeys(db.scalars(per_trial.distinct()))})
    return usage


def harms(old: Protocol, new: Protocol, usage: Usage) -> list[Problem]:
    checks = (_to_groups, _to_steps, _to_fields, _to_derived)
    return [problem for check in checks for problem in check(old, new, usage)]


def in_use(protocol: Protocol, usage: Usage) -> dict[tuple[str, str], str]:
    """The labels of what can't be removed, by the name of its list and its key."""
    return (
        {("factors", factor.key): factor.label for factor in protocol.factors if usage.groups}
        | {("steps", step.key): step.label for step in protocol.steps if step.key in usage.steps}
        | {
            ("fields", key): measure.label
            for key, measure in protocol.measures.items()
            if any(one.key in usage.fields for one in measure.spread)
        }
    )


def _to_groups(old: Protocol, new: Protocol, usage: Usage) -> Iterator[Problem]:
    if not (lost := sorted(usage.groups - set(new.groups))):
        return
    if len(old.factors) != len(new.factors):
        message = "Fruit are already assigned to groups, so a factor can't be added or removed."
        yield Problem(input_name("factors"), message)
        return
    for index, factor in enumerate(new.factors):
        if levels := sorted({group.split("/")[index] for group in lost} - set(factor.levels)):
            message = f"Fruit have been assigned to {some_of(levels)}, which must stay under {factor.label}."
            yield Problem(input_name("factors", index, "levels"), message)


def _to_steps(old: Protocol, new: Protocol, usage: Usage) -> Iterator[Problem]:
    furthest = None
    for was in (step for step in old.steps if step.key in usage.steps):
        used = f"Fruit have been through {was.label.lower()}"
        if (index := new.order.get(was.key)) is None:
            yield Problem(input_name("steps"), f"{used}, so it can't be removed. Make it optional instead.")
            continue
        step, name = new.steps[index], input_name("steps", index)
        if step.kind != was.kind:
            yield Problem(name, f"{used}, so it must stay a {was.kind}.")
        elif isinstance(step, Capture) and isinstance(was, Capture):
            if set(step.streams) != set(was.streams) or bool(step.grasp) != bool(was.grasp):
                yield Problem(f"{name}.streams", f"{used}, so what it captures can't change.")
            elif step.files != was.files or (step.files and step.streams[0] != was.streams[0]):
                yield Problem(f"{name}.files", f"{used}, so the files that it takes can't change.")
            if step.positions < (taken := usage.steps[was.key]):
                yield Problem(f"{name}.positions", f"{used} at position {taken}, so that position must stay.")
        if furthest and index < new.order[furthest.key]:
            yield Problem(name, f"{used} and {furthest.label.lower()}, so it must stay the later of the two.")
        else:
            furthest = was


def _to_fields(old: Protocol, new: Protocol, usage: Usage) -> Iterator[Problem]:
    names = _input_names(new)
    by_label = {measure.label: measure for measure in new.measures.values()}
    for was in (measure for measure in old.measures.values() if measure.key in usage.fields):
        used = f"{was.label} has recorded values"
        # A key that spells its unit changes with the unit, and the label then tells which field is meant.
        measure = new.measures.get(was.key) or by_label.get(was.label)
        if measure and measure.type != was.type:
            yield Problem(f"{names[measure.key]}.type", f"{used}, so its type can't change. Add a new field.")
        elif measure and measure.unit != was.unit:
            yield Problem(f"{names[measure.key]}.unit", f"{used}, so its unit can't change. Add a new field.")
        elif measure is None or measure.key != was.key:
            yield Problem(input_name(), f"{used}, so it can't be removed. Make it optional instead.")
        elif measure.is_derived and not was.is_derived:
            name = f"{names[was.key]}.{'formula' if measure.formula else 'replicates'}"
            yield Problem(name, f"{used}, so it can't be worked out from others. Add a new field.")
        elif _step_of(new, was.key) != _step_of(old, was.key):
            yield Problem(f"{names[was.key]}.label", f"{used}, so it can't move to another step.")
        elif lost := [name for name in was.options if name in usage.fields[was.key] - set(measure.options)]:
            message = f"{was.label} has been recorded as {some_of(lost)}, which must stay among its classes."
            yield Problem(f"{names[was.key]}.options", message)


def _to_derived(old: Protocol, new: Protocol, usage: Usage) -> Iterator[Problem]:
    """A formula can go, as nothing recorded is lost with it. But its key must keep its meaning."""
    names = _input_names(new)
    for was in old.derived:
        if was.formula and (measure := new.measures.get(was.key)) and usage.has_values(old, was):
            advice = "can't change. Add a new field, and remove this one if it is wrong."
            if (measure.formula or "").replace(" ", "") != was.formula.replace(" ", ""):
                yield Problem(f"{names[was.key]}.formula", f"{was.label} has values, so its formula {advice}")
            elif measure.unit != was.unit:
                yield Problem(f"{names[was.key]}.unit", f"{was.label} has values, so its unit {advice}")


def _input_names(protocol: Protocol) -> dict[str, str]:
    return {one.key: input_name(*path) for path, whole in protocol.placed_measures() for one in whole.spread}


def _step_of(protocol: Protocol, field_key: str) -> str | None:
    measure = protocol.measures[field_key]
    return next((record.key for record in protocol.records if measure in spread_of(record.fields)), None)
