"""Keeps figures that take all of a study's fruit to work out, until one of those changes."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import lru_cache
from threading import Lock, Thread
from typing import Any, TypeVar

from pydantic import Field
from sqlalchemy.orm import Session

from app.core.schema import Output
from app.fruit.tally import tally
from app.studies.access import OpenStudy
from app.studies.models import Study

MOST_FRUIT_WAITED_FOR = 5000
_RENEWED_AFTER = timedelta(seconds=30)
# One at a time, so that the pages keep a core.
_RENEWING = Lock()


class Figures(Output):
    as_of: datetime | None = Field(
        default=None,
        description=f"Null if the figures are current. In a study of over {MOST_FRUIT_WAITED_FOR:,} fruit "
        "they may be from this time, before the latest entries, and asking has them worked out again.",
    )


Kept = TypeVar("Kept", bound=Figures)


@dataclass(frozen=True)
class _Copy:
    fruit: int
    # Events are only ever added, so their number tells of any change, in whatever order writers commit.
    events: int
    at: datetime
    figures: Any


@dataclass
class _Place:
    copy: _Copy | None = None
    filling: Lock = field(default_factory=Lock)


@lru_cache(maxsize=32)
def _place_for(*_: Hashable) -> _Place:
    return _Place()


def kept(study: OpenStudy, work_out: Callable[..., Kept], *arguments: Hashable) -> Kept:
    """`work_out(study, *arguments)` must rest only on fruit, trials and protocol, and not on who asks."""
    engine, study_id, now = study.call.db.get_bind(), study.row.id, study.call.now()
    place, kinds = _place_for(engine, study_id, len(study.versions), work_out, *arguments), tally(study)
    fruit, events = sum(kind.fruit for kind in kinds), sum(kind.events for kind in kinds)

    def renew() -> None:
        try:
            with Session(engine) as db:
                own = OpenStudy(replace(study.call, db=db), db.get_one(Study, study_id))
                place.copy = _Copy(fruit, events, now, work_out(own, *arguments))
        finally:
            _RENEWING.release()

    with place.filling:
        copy = place.copy
        if copy is None or (copy.events != events and copy.fruit <= MOST_FRUIT_WAITED_FOR):
            copy = place.copy = _Copy(fruit, events, now, work_out(study, *arguments))
    figures: Kept = copy.figures
    if copy.events == events:
        return figures
    if now - copy.at > _RENEWED_AFTER and _RENEWING.acquire(blocking=False):
        Thread(target=renew, daemon=True).start()
    return figures.model_copy(update={"as_of": copy.at})
