"""The first look at a study: fruit per stage, what is due, and what needs attention."""

from datetime import datetime

from sqlalchemy import case, func, select

from app.core.call import Call
from app.core.schema import Output
from app.fruit.listing import HAS_DEVIATIONS, UNALLOCATED, count_where, due_status
from app.fruit.models import Fruit
from app.studies.access import open_study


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
    db, here, now = call.db, Fruit.study_id == study.row.id, call.now()
    per_stage = (
        select(Fruit.stage, Fruit.inside, func.count()).where(here).group_by(Fruit.stage, Fruit.inside)
    )
    counts = {(stage, inside): count for stage, inside, count in db.execute(per_stage)}
    stages = [
        StageCount(
            stage=key,
            label=study.protocol.stage_labels[key],
            inside=counts.get((key, True), 0),
            waiting=counts.get((key, False), 0),
        )
        for key in ("registered", *study.protocol.order, "done", "withdrawn")
    ]
    timed = [hold.key for hold in study.protocol.holds if hold.min_hours or hold.max_hours]
    unfinished = [record.key for record in study.protocol.records if record.later]
    status = due_status(now).label("status")
    together = (Fruit.stage, Fruit.next_step, Fruit.tray, Fruit.place, Fruit.overdue_at, status)
    # Records are entered one by one, so no two are due at the same moment.
    moment = case((Fruit.stage.in_(unfinished), func.date_trunc("hour", Fruit.due_at)), else_=Fruit.due_at)
    due_at = func.max(Fruit.due_at)
    lots = db.execute(
        select(*together, func.count().label("count"), due_at.label("due_at"))
        .where(here, Fruit.stage.in_(timed + unfinished), Fruit.inside)
        .group_by(*together, moment)
        .order_by(func.coalesce(due_at, Fruit.overdue_at), Fruit.tray)
        .limit(50)
    )
    return Board(
        total=sum(counts.values()),
        stages=stages,
        due=[Due(**lot._asdict()) for lot in lots],
        deviating=count_where(study, HAS_DEVIATIONS),
        unallocated=count_where(study, *UNALLOCATED) if study.protocol.groups else 0,
    )
