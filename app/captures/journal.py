"""What came of the latest files, for those who were not there when they arrived."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import select

from app.captures.models import ReceivedFile
from app.captures.schemas import Outcome
from app.core.database import insert_rows
from app.live import news
from app.studies.access import OpenStudy

_REPLACING = (
    "ON CONFLICT (study_id, name) DO UPDATE "
    "SET (received_at, outcome) = (excluded.received_at, excluded.outcome)"
)
_SHOWN = 50


class Received(Outcome):
    received_at: datetime


def note(study: OpenStudy, outcomes: Sequence[Outcome]) -> None:
    shared = {"study_id": study.row.id, "received_at": study.call.now()}
    rows = {one.name: shared | {"name": one.name, "outcome": one.model_dump()} for one in outcomes}
    insert_rows(study.call.db, ReceivedFile, list(rows.values()), then=_REPLACING)
    news.announce(study.call.db, news.study_topic(study.row.id), "capture")


def latest(study: OpenStudy) -> list[Received]:
    """Of files that came together, those that need a look come first."""
    is_sound = ReceivedFile.outcome["message"].astext == ""
    query = select(ReceivedFile).filter_by(study_id=study.row.id)
    found = study.call.db.scalars(
        query.order_by(ReceivedFile.received_at.desc(), is_sound, ReceivedFile.name).limit(_SHOWN)
    )
    return [Received(received_at=one.received_at, **one.outcome) for one in found]
