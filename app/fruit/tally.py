"""How many fruit a study has of each kind, exactly and without reading them."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import BigInteger, func, select, text

from app.fruit.listing import SORTED_BATCH, UNGROUPED, count_where
from app.fruit.models import TALLY, Fruit
from app.studies.access import OpenStudy

_KINDS = (TALLY.c.stage, TALLY.c.inside, TALLY.c.ungrouped, TALLY.c.deviating)
_SUMS = [func.sum(column).cast(BigInteger).label(column.name) for column in (TALLY.c.fruit, TALLY.c.events)]
_FOLD_FROM_ROWS = 200
# Rows that another reader is folding are left to it.
_FOLD = text("""
    WITH taken AS (
        DELETE FROM fruit_tally
        WHERE ctid = ANY(ARRAY(SELECT ctid FROM fruit_tally WHERE study_id = :study FOR UPDATE SKIP LOCKED))
        RETURNING *
    )
    INSERT INTO fruit_tally
    SELECT study_id, stage, inside, ungrouped, deviating, sum(fruit), sum(events)
    FROM taken GROUP BY 1, 2, 3, 4, 5
""")


def tally(study: OpenStudy) -> Sequence[Any]:
    """For each `stage`, `inside`, `ungrouped` and `deviating`: how many `fruit`, and their `events`."""
    query = select(*_KINDS, *_SUMS, func.count().label("rows")).where(TALLY.c.study_id == study.row.id)
    kinds = study.call.db.execute(query.group_by(*_KINDS)).all()
    if sum(kind.rows for kind in kinds) > _FOLD_FROM_ROWS:
        study.call.db.execute(_FOLD, {"study": study.row.id})
    return kinds


def unallocated(study: OpenStudy, kinds: Sequence[Any]) -> int:
    ungrouped: int = sum(kind.fruit for kind in kinds if kind.ungrouped and kind.stage != "withdrawn")
    return ungrouped and ungrouped - count_where(study, *UNGROUPED, Fruit.batch == SORTED_BATCH)
