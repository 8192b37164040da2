"""The units that sheets state, and conversion between those of one quantity."""

import re
import unicodedata

# For each quantity, a unit's size in the first one.
_QUANTITIES: tuple[dict[str, float], ...] = (
    {"g": 1, "kg": 1000, "mg": 0.001, "oz": 28.349523125, "lb": 453.59237},
    {"mm": 1, "cm": 10, "m": 1000, "in": 25.4},
    {"N": 1, "kgf": 9.80665, "lbf": 4.4482216152605},
    {"mL": 1, "L": 1000},
    {"°C": 1, "°F": 5 / 9},
    {"°Brix": 1, "%": 1},
)
_FREEZING_POINT = {"°F": 32}
_SPELLINGS = {
    "g": "gr gm gms gram grams gramm 克",
    "kg": "kgs kilo kilogram kilograms 千克 公斤",
    "mg": "milligram milligrams",
    "oz": "ounce ounces",
    "lb": "lbs pound pounds",
    "mm": "millimetre millimetres millimeter millimeters 毫米",
    "cm": "centimetre centimetres centimeter centimeters 厘米",
    "in": "inch inches",
    "N": "newton newtons",
    "°C": "c degc celsius oc",
    "°F": "f degf fahrenheit",
    "°Brix": "brix bx",
    "%": "pct percent",
}
_UNITS = {unit.lower().lstrip("°"): unit for quantity in _QUANTITIES for unit in quantity} | {
    spelling: unit for unit, spellings in _SPELLINGS.items() for spelling in spellings.split()
}
# Penetrometers are marked in kilograms and pounds of force.
_AS_FORCE = {"kg": "kgf", "lb": "lbf"}


def unit_named(text: str) -> str | None:
    return _UNITS.get(re.sub(r"[°*.\s]", "", unicodedata.normalize("NFKC", text).lower()))


def units_like(unit: str | None) -> list[str]:
    """Those that convert to it, itself first."""
    usual = unit_named(unit or "")
    others = [other for quantity in _QUANTITIES if usual in quantity for other in quantity if other != usual]
    return [unit, *others] if unit else []


def stated_unit(text: str, wanted: str | None) -> str | None:
    """The one of `units_like(wanted)` that the text names."""
    named = unit_named(text)
    for unit in units_like(wanted):
        if unit.casefold() == text.casefold() or (
            named and unit_named(unit) in (named, _AS_FORCE.get(named))
        ):
            return unit
    return None


def convert(number: float, unit: str | None, wanted: str | None) -> float:
    if unit == wanted:
        return number
    source, target = (unit_named(name or "") or "" for name in (unit, wanted))
    sizes = next(quantity for quantity in _QUANTITIES if source in quantity)
    scaled = (number - _FREEZING_POINT.get(source, 0)) * sizes[source] / sizes[target]
    return tidy(scaled + _FREEZING_POINT.get(target, 0))


def tidy(number: float) -> float:
    """Drops the noise of binary arithmetic: 0.181 kg is 181 g, not 180.99999999999997."""
    return float(f"{number:.12g}")
