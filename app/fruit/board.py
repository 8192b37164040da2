"""The first look at a study: fruit per stage, what is due, and what needs attention."""

from collections import Counter
from datetime import datetime

from sqlalchemy import case, func, select

from app.core.call import Call
from app.core.schema import Output
from app.fruit.listing import due_statuses
from app.fruit.models import Fruit
from app.fruit.tally import tally, unallocated
from app.studies.access import OpenStudy, open_study

_MOST_LOTS = 50
_FRUIT_IN_LOTS = 2000


class StageCount(Output):
    stage: str
    label: str
    inside: int
    waiting: int


class Due(Output):
    """Fruit that went into a hold together, or whose records wait for a value due in the same hour."""

    stage: str
    next_step: str | None
    tray: str | None
    place: str | None
    count: int
    due_at: datetime | None
    overdue_at: datetime | None
    status: str


class Board(Output):
    total: int
    stages: list[StageCount]
    due: list[Due]
    deviating: int
    unallocated: int


def board(call: Call, slug: str) -> Board:
    study = open_study(call, slug)
    kinds = tally(study)
    counts: Counter[tuple[str, bool]] = Counter()
    for kind in kinds:
        counts[kind.stage, kind.inside] += kind.fruit
    stages = [
        StageCount(
            stage=key,
            label=study.protocol.stage_labels[key],
            inside=counts[key, True],
            waiting=counts[key, False],
        )
        for key in ("registered", *study.protocol.order, "done", "withdrawn")
    ]
    return Board(
        total=counts.total(),
        stages=stages,
        due=_due_next(study),
        deviating=sum(kind.fruit for kind in kinds if kind.deviating),
        unallocated=unallocated(study, kinds) if study.protocol.groups else 0,
    )


def _due_next(study: OpenStudy) -> list[Due]:
    """The first lots, each whole, and no more of them than hold the first few thousand fruit."""
    db, here = study.call.db, Fruit.study_id == study.row.id
    timed = [hold.key for hold in study.protocol.holds if hold.min_hours or hold.max_hours]
    unfinished = [record.key for record in study.protocol.records if record.later]
    statuses = due_statuses(Fruit, study.call.now())
    status = case(*((holds, name) for name, holds in statuses.items())).label("status")
    together = (Fruit.stage, Fruit.next_step, Fruit.tray, Fruit.place, Fruit.overdue_at, status)
    # Records are entered one by one, so no two are due at the same moment.
    moment = case((Fruit.stage.in_(unfinished), func.date_trunc("hour", Fruit.due_at)), else_=Fruit.due_at)
    due_at = func.max(Fruit.due_at)
    waiting = (here, Fruit.stage.in_(timed + unfinished), Fruit.inside)
    query = select(*together, func.count().label("count"), due_at.label("due_at")).where(*waiting)
    nth = (
        select(time).where(here, time.is_not(None)).order_by(time).offset(_FRUIT_IN_LOTS).limit(1)
        for time in (Fruit.due_at, Fruit.overdue_at)
    )
    if until := db.scalar(select(func.least(*(one.scalar_subquery() for one in nth)))):
        if unfinished:
            until = until.replace(minute=59, second=59, microsecond=999_999)
        query = query.where((Fruit.due_at <= until) | (Fruit.overdue_at <= until))
    lots = query.group_by(*together, moment).order_by(func.coalesce(due_at, Fruit.overdue_at), Fruit.tray)
    return [Due(**lot._asdict()) for lot in db.execute(lots.limit(_MOST_LOTS))]
