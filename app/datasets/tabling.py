"""The columns that go with a dataset's signals."""

import math
from collections.abc import Sequence

from app.datasets.names import column_names
from app.datasets.selection import Row
from app.protocols.fields import show_value
from app.studies.access import OpenStudy
from ml.bundle import Table


def table_of(studies: Sequence[OpenStudy], rows: Sequence[Row], target: str) -> Table:
    study, *others = studies
    measures = [measure for one in studies for measure in one.protocol.measures.values()]
    protocols = {one.row.slug: one.protocol.model_dump(mode="json") for one in others}
    # An import drops a column without values, and must come to the same content hash.
    filled = {name for row in rows for name, value in row.values.items() if show_value(value)}
    columns = column_names(sorted(filled - {target}))
    splits = [row.trials[0].details.get("split") for row in rows]
    times = [row.trials[0].captured_at for row in rows]
    return Table(
        fruit=[row.code for row in rows],
        label=_column(rows, target),
        split=[str(split) for split in splits] if all(splits) else None,
        captured_unix_s=[time.timestamp() if time else math.nan for time in times] if any(times) else None,
        fields={column: _column(rows, name) for name, column in columns.items()},
        meta={
            "study": study.row.slug,
            "name": study.row.name,
            "simulated": study.row.simulated,
            "target": target,
            "protocol": study.protocol.model_dump(mode="json"),
            "units": {measure.key: measure.unit for measure in measures if measure.unit},
            "deviations": {row.code: row.fruit.deviations for row in rows if row.fruit.deviations},
            **({"other_protocols": protocols} if others else {}),
        },
    )


def _column(rows: Sequence[Row], name: str) -> list[str] | list[float]:
    values = [row.values.get(name) for row in rows]
    if all(value is None or type(value) in (int, float) for value in values):
        return [math.nan if value is None else float(value) for value in values]
    return [show_value(value) for value in values]
