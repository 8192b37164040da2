"""One sheet with a row for each fruit, for statistics by hand."""

import io
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from statistics import fmean

from app.datasets.names import Namer
from app.sheets.writing import Written, write_xlsx
from app.training.schemas import RowResult
from ml.bundle import Bundle
from ml.physical import physical_features

_LEADING = ("group", "batch")


def write(bundle: Bundle, results: Sequence[RowResult], predictor: str) -> Iterator[bytes]:
    """A number that varies between a fruit's rows is their mean, and text is listed."""
    table, units = bundle.table, bundle.table.meta.get("units", {})
    target, fields = table.meta.get("target", "label"), table.fields
    names = sorted(
        fields.keys() - {"position"}, key=lambda name: (name not in _LEADING, not name.endswith("_hours"))
    )
    cells: dict[str, dict[str, list[Written]]] = defaultdict(lambda: defaultdict(list))
    features: dict[str, None] = {}

    def with_unit(name: str) -> str:
        return f"{name} ({units[name]})" if name in units else name

    label, prediction = f"label: {with_unit(target)}", f"held-out prediction of {predictor}"
    named = Namer(["fruit", "rows", label, prediction, "deviations", "simulated"])
    headed = {named(with_unit(name)): fields[name] for name in names}
    feature_heading = cache(named)
    for row, (code, sample) in enumerate(zip(table.fruit, bundle.samples(), strict=True)):
        measured = {
            feature_heading(f"signal: {name}"): value for name, value in physical_features(sample).items()
        }
        features |= dict.fromkeys(measured)
        own = {label: table.label[row], **{name: values[row] for name, values in headed.items()}, **measured}
        for name, value in own.items():
            cells[code][name].append(value)
    for result in (result for result in results if result.part == "test"):
        pooled = result.predicted_for_fruit
        cells[result.fruit][prediction].append(result.predicted if pooled is None else pooled)
    for code, deviations in table.meta.get("deviations", {}).items():
        cells[code]["deviations"] = [
            f"{one['message']} ({one.get('reason') or 'no reason given'})" for one in deviations
        ]
    headings = [label, *[prediction] * bool(results), *headed, *features, "deviations"]
    mark = ["simulated"] * bool(table.meta.get("simulated"))
    rows = (
        [code, float(len(own[label])), *(_merged(own[name]) for name in headings), *["yes"] * len(mark)]
        for code, own in cells.items()
    )
    write_xlsx(file := io.BytesIO(), ["fruit", "rows", *headings, *mark], rows)
    yield file.getvalue()


def _merged(values: Iterable[Written]) -> Written:
    known = [one for one in values if one != "" and (isinstance(one, str) or math.isfinite(one))]
    if len(set(known)) == 1:
        return known[0]
    numbers = [one for one in known if isinstance(one, float)]
    return fmean(numbers) if numbers else "; ".join(map(str, dict.fromkeys(known)))
