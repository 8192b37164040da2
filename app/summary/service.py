from collections.abc import Sequence
from typing import Any

from pydantic import Field
from sqlalchemy import ColumnElement, Float, false, func, select

from app.core.call import Call
from app.core.schema import Output
from app.fruit.keeping import Figures, kept
from app.fruit.listing import count_where
from app.fruit.models import Fruit
from app.protocols.fields import Measure, show_value
from app.studies.access import OpenStudy, open_study

_IN_THE_STUDY = Fruit.stage != "withdrawn"
_MOST_BATCHES = 100
_LATEST_FRUIT = 3000


class Spread(Output):
    n: int
    mean: float | None
    sd: float | None
    min: float | None
    max: float | None


class GroupSummary(Output):
    group: str | None
    n: int
    spreads: dict[str, Spread]
    counts: dict[str, dict[str, int]] = Field(default={}, description="By field, the fruit in each class.")


class Summary(Figures):
    """Withdrawn fruit are only counted."""

    headings: dict[str, str]
    groups: list[GroupSummary]
    overall: GroupSummary
    withdrawn: int


class BatchBalance(Output):
    batch: str | None
    groups: list[GroupSummary]
    largest_difference_sd: float | None
    """Between two groups' means of any one measure, in pooled standard deviations."""


def summarise(call: Call, slug: str) -> Summary:
    return kept(open_study(call, slug), _summarise)


def _summarise(study: OpenStudy) -> Summary:
    protocol = study.protocol
    numbers = _numbers([measure for _, measure in protocol.placed_measures()])
    numbers |= {f"{hold.key}_hours": Fruit.hold_hours[hold.key].astext.cast(Float) for hold in protocol.holds}
    headings = {key: measure.heading for key, measure in protocol.measures.items()}
    headings |= {f"{hold.key}_hours": f"{hold.label} (h)" for hold in protocol.holds}
    groups = _in_protocol_order(study, [summary for _, summary in _spreads(study, numbers, Fruit.group)])
    [(_, overall)] = _spreads(study, numbers)
    by_name = {summary.group: summary for summary in groups}
    for key in (key for key, measure in protocol.measures.items() if measure.type in ("choice", "yes_no")):
        value = Fruit.fields[key].label("value")
        query = select(Fruit.group, value, func.count()).where(Fruit.study_id == study.row.id, _IN_THE_STUDY)
        for group, found, count in study.call.db.execute(
            query.where(Fruit.fields.has_key(key)).group_by(Fruit.group, value)
        ):
            for summary in filter(None, (by_name.get(group), overall)):
                counts = summary.counts.setdefault(key, {})
                counts[show_value(found)] = counts.get(show_value(found), 0) + count
    withdrawn = count_where(study, Fruit.stage == "withdrawn")
    return Summary(headings=headings, groups=groups, overall=overall, withdrawn=withdrawn)


def balance(call: Call, slug: str) -> list[BatchBalance]:
    """How alike the groups were at registration, in each of the latest batches."""
    study = open_study(call, slug)
    batches: dict[str | None, list[GroupSummary]] = {}
    grouped = select(Fruit.batch).where(Fruit.study_id == study.row.id, Fruit.group.is_not(None))
    latest = set(call.db.scalars(grouped.order_by(Fruit.id.desc()).limit(_LATEST_FRUIT)))
    among = Fruit.batch.in_(latest - {None}) | (Fruit.batch.is_(None) if None in latest else false())
    for row, summary in _spreads(
        study, _numbers(study.protocol.fields), Fruit.batch, Fruit.group, among=among
    ):
        if summary.group is not None:
            batches.setdefault(row.batch, []).append(summary)
    return [
        BatchBalance(
            batch=batch, groups=_in_protocol_order(study, groups), largest_difference_sd=_imbalance(groups)
        )
        for batch, groups in list(batches.items())[-_MOST_BATCHES:]
    ]


def _numbers(measures: Sequence[Measure]) -> dict[str, ColumnElement[float]]:
    return {one.key: Fruit.fields[one.key].astext.cast(Float) for one in measures if one.type == "number"}


def _spreads(
    study: OpenStudy,
    numbers: dict[str, ColumnElement[float]],
    *by: Any,
    among: ColumnElement[bool] = _IN_THE_STUDY,
) -> list[tuple[Any, GroupSummary]]:
    # The inner query reads each value once; OFFSET keeps PostgreSQL from folding it into all five sums.
    inner = select(
        Fruit.id, *by, *(number.label(f"n{index}") for index, number in enumerate(numbers.values()))
    )
    values = inner.where(Fruit.study_id == study.row.id, _IN_THE_STUDY, among).offset(0).subquery()
    keys = [values.c[column.key] for column in by]
    aggregates = (func.count, func.avg, func.stddev_samp, func.min, func.max)
    spreads = [
        func.json_build_array(*(each(values.c[f"n{index}"]) for each in aggregates))
        for index in range(len(numbers))
    ]
    query = (
        select(*keys, func.count(values.c.id).label("n"), *spreads)
        .group_by(*keys)
        .order_by(func.min(values.c.id))
    )
    found = []
    for row in study.call.db.execute(query):
        named = (dict(zip(Spread.model_fields, cells, strict=True)) for cells in row[len(keys) + 1 :])
        by_key = dict(zip(numbers, map(Spread.model_validate, named), strict=True))
        found.append((row, GroupSummary(group=getattr(row, "group", None), n=row.n, spreads=by_key)))
    return found


def _in_protocol_order(study: OpenStudy, summaries: list[GroupSummary]) -> list[GroupSummary]:
    order: list[str | None] = [*study.protocol.groups, None]
    return sorted(summaries, key=lambda summary: order.index(summary.group))


def _imbalance(groups: Sequence[GroupSummary]) -> float | None:
    differences = []
    for key in groups[0].spreads:
        known = [
            (one.mean, one.sd) for group in groups if (one := group.spreads[key]).mean is not None and one.sd
        ]
        if len(known) > 1:
            means, sds = zip(*known, strict=True)
            differences.append((max(means) - min(means)) / (sum(sd * sd for sd in sds) / len(sds)) ** 0.5)
    return max(differences, default=None)
