"""What differs between two versions of a protocol, in words."""

from collections.abc import Iterator, Sequence

from app.protocols.fields import Measure, show_value
from app.protocols.schema import Band, Capture, Factor, Hold, Protocol, Record, Step

TYPE_NAMES = {
    "number": "number",
    "choice": "one class",
    "choices": "several classes",
    "yes_no": "yes or no",
    "text": "text",
}
FILE_KIND_NAMES = {
    "photo": "photos",
    "spectrum": "spectra",
    "thermal": "thermal images",
    "series": "time series",
}
Keyed = Factor | Measure | Step


def changes(old: Protocol, new: Protocol) -> list[str]:
    found = []
    if old.name != new.name:
        found.append(f"Renamed the protocol to “{new.name}”")
    if old.description != new.description:
        found.append("Changed the description")
    found += _compare("factor", old.factors, new.factors)
    found += _compare("registration field", old.fields, new.fields)
    found += _compare("step", old.steps, new.steps)
    earlier = {record.key: record.fields for record in old.records}
    for record in new.records:
        found += _compare(f"{record.label.lower()} field", earlier.get(record.key, ()), record.fields)
    if old.target != new.target:
        found.append(
            f"Changed the target from {old.measures[old.target].label} to {new.measures[new.target].label}"
        )
    return found


def _compare(noun: str, old: Sequence[Keyed], new: Sequence[Keyed]) -> Iterator[str]:
    before, after = ({part.key: part for part in parts} for parts in (old, new))
    yield from (f"Removed the {noun} {part.label}" for part in old if part.key not in after)
    for part in new:
        if part.key not in before:
            yield f"Added the {noun} {part.label}"
            continue
        label, was = before[part.key].label, _aspects(before[part.key])
        for aspect, text in _aspects(part).items():
            if was.get(aspect, text) != text:
                yield f"{label}: {aspect} was {was[aspect] or 'none'}, is now {text or 'none'}"
    if [key for key in before if key in after] != [key for key in after if key in before]:
        yield f"Put the {noun}s in the order {', '.join(part.label for part in new)}"


def _aspects(part: Keyed) -> dict[str, str]:
    return {"name": part.label} | _own_aspects(part)


def _own_aspects(part: Keyed) -> dict[str, str]:
    if isinstance(part, Factor):
        return {"list of groups": ", ".join(part.levels)}
    if isinstance(part, Measure):
        return {
            "type": TYPE_NAMES[part.type],
            "unit": part.unit or "",
            "least value": show_value(part.min),
            "greatest value": show_value(part.max),
            "list of classes": ", ".join(part.options),
            "list of replicates": ", ".join(part.replicates),
            "formula": part.formula or "",
            "wait": f"{part.after_hours:g} h" if part.after_hours else "",
            "entry": "required" if part.required else "optional",
        }
    aspects = {
        "kind": part.kind,
        "scope": ", ".join(part.only_for) or "every fruit",
        "step": "optional" if part.optional else "required",
    }
    match part:
        case Hold():
            aspects["length"] = part.window
            aspects["temperature"] = _band(part.temperature_c, "°C")
            aspects["humidity"] = _band(part.rh_pct, "% RH")
        case Capture(grasp=grasp):
            aspects["list of streams"] = ", ".join(part.streams)
            aspects["number of positions"] = str(part.positions)
            aspects["kind of file"] = FILE_KIND_NAMES.get(part.files or "", "")
            aspects["grasp"] = (
                f"{grasp.speed_mm_s:g} mm/s to {grasp.force_n:g} N for {grasp.hold_s:g} s" if grasp else ""
            )
        case Record():
            aspects["effect"] = "destructive" if part.destructive else "not destructive"
    return aspects


def _band(band: Band | None, unit: str) -> str:
    return f"{band[0]:g} to {band[1]:g} {unit}" if band else ""
