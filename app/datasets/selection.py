"""Which fruit and trials a dataset takes, and the columns that go with them."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import select

from app.core.errors import Refusal
from app.datasets.names import column_names
from app.datasets.schemas import NewDataset
from app.fruit.models import Fruit
from app.fruit.state import is_disputed
from app.protocols.fields import show_value
from app.protocols.schema import Capture, Protocol
from app.studies.access import OpenStudy
from app.trials import storage
from app.trials.models import Trial
from ml.bundle import Table


@dataclass(frozen=True, slots=True)
class Row:
    """One fruit at one position and repeat, with a trial from each capture step."""

    fruit: Fruit
    trials: list[Trial]
    values: dict[str, Any]


def choose_rows(study: OpenStudy, wanted: NewDataset, target: str) -> tuple[list[Row], Counter[str]]:
    """Gives the rows in the order of capture, and how many fruit were left out for each cause."""
    db, protocol = study.call.db, study.protocol
    all_fruit: Sequence[Any] = db.execute(select(Fruit.__table__).where(Fruit.study_id == study.row.id)).all()
    trials = storage.find(db, (link["id"] for fruit in all_fruit for link in fruit.trials if link["good"]))
    rows: list[Row] = []
    left_out: Counter[str] = Counter()
    for fruit in all_fruit:
        found = [
            _row(fruit, [trials[trial_id] for trial_id in ids], position)
            for position, ids in _joined_trials(protocol, fruit, wanted)
        ]
        labelled = [row for row in found if row.values.get(target) not in (None, "")]
        whole = [row for row in labelled if not wanted.whole_rows or _is_whole(protocol, row)]
        if fruit.stage == "withdrawn":
            left_out["withdrawn"] += 1
        elif not labelled:
            left_out["no label" if found else "no good trial"] += 1
        elif not whole:
            left_out["lacks a capture at every position"] += 1
        elif any(is_disputed(readings, target) for readings in fruit.readings.values()):
            left_out["two readings differ"] += 1
        elif fruit.deviations and not wanted.with_deviations:
            left_out["has a deviation"] += 1
        else:
            rows += whole
    if not rows:
        causes = (
            ", ".join(f"{count:,} × {cause}" for cause, count in left_out.items()) or "the study is empty"
        )
        raise Refusal(f"No fruit has both a good trial and a value for {target} ({causes}).", field="target")
    return sorted(rows, key=lambda row: row.trials[0].id), left_out


def table_of(study: OpenStudy, rows: Sequence[Row], target: str) -> Table:
    # An import drops a column without values, and must come to the same content hash.
    filled = {name for row in rows for name, value in row.values.items() if show_value(value)}
    columns = column_names(sorted(filled - {target}))
    splits = [row.trials[0].details.get("split") for row in rows]
    times = [row.trials[0].captured_at for row in rows]
    return Table(
        fruit=[row.fruit.code for row in rows],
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
            "units": {
                measure.key: measure.unit for measure in study.protocol.measures.values() if measure.unit
            },
            "deviations": {row.fruit.code: row.fruit.deviations for row in rows if row.fruit.deviations},
        },
    )


def _joined_trials(
    protocol: Protocol, fruit: Fruit, wanted: NewDataset
) -> Iterator[tuple[int | None, list[int]]]:
    by_position: dict[int, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    # Each squeeze softens a fruit, so a repeat grasp is not like a first one.
    first_only = () if wanted.repeat_grasps else [step.key for step in protocol.grasps]
    for link in fruit.trials:
        taken = by_position[link["position"]][link["step"]]
        if link["good"] and not (taken and link["step"] in first_only):
            taken.append(link["id"])
    for position, by_step in by_position.items():
        # A repeat at one step is joined with the latest of each other step, so that its row is whole.
        for repeat in range(max(map(len, by_step.values()))):
            ids = [taken[min(repeat, len(taken) - 1)] for taken in by_step.values() if taken]
            yield position if protocol.has_positions else None, ids


def _is_whole(protocol: Protocol, row: Row) -> bool:
    steps = (
        step for step in protocol.steps if isinstance(step, Capture) and step.applies_to(row.fruit.group)
    )
    return len(row.trials) >= sum(step.positions >= row.values.get("position", 1) for step in steps)


def _row(fruit: Fruit, trials: list[Trial], position: int | None) -> Row:
    own = {"group": fruit.group, "batch": fruit.batch, "position": position}
    own["station"] = trials[0].details.get("station")
    own |= {f"{hold}_hours": hours for hold, hours in fruit.hold_hours.items()}
    values = fruit.attributes | {name: value for name, value in own.items() if value is not None}
    for trial in trials:
        values |= trial.fields
    return Row(fruit, trials, values | fruit.fields)


def _column(rows: Sequence[Row], name: str) -> list[str] | list[float]:
    values = [row.values.get(name) for row in rows]
    if all(value is None or type(value) in (int, float) for value in values):
        return [math.nan if value is None else float(value) for value in values]
    return [show_value(value) for value in values]
