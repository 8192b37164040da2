"""Which captures each fruit has, and which it still lacks."""

from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement

from app.captures.schemas import GridFilter, GridRow, Slot
from app.core.schema import Page
from app.fruit import paging
from app.fruit.models import Fruit
from app.protocols.schema import Capture
from app.studies.access import OpenStudy


def grid(study: OpenStudy, wanted: GridFilter) -> Page[GridRow]:
    steps = study.protocol.captures

    def matching(fruit: Any, _: datetime) -> list[ColumnElement[bool]]:
        return [fruit.stage != "withdrawn" if wanted.everything else fruit.lacks_captures]

    columns = (Fruit.id, Fruit.code, Fruit.group, Fruit.trials)
    rows, following = paging.page(study, columns, matching, limit=wanted.limit, cursor=wanted.cursor)
    items = [GridRow(id=row.id, code=row.code, slots=_slots(steps, row)) for row in rows]
    return Page(items=items, next=following)


def _slots(steps: list[Capture], fruit: Any) -> list[Slot]:
    best = {
        (link["step"], link["position"]): link for link in sorted(fruit.trials, key=lambda link: link["good"])
    }
    return [
        Slot(step=step.key, position=position, trial=link.get("id"), good=link.get("good", False))
        for step in steps
        if step.applies_to(fruit.group)
        for position in range(1, step.positions + 1)
        for link in [best.get((step.key, position), {})]
    ]
