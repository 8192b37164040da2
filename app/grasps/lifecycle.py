"""When an order is too old to obey, and how a grasp ends."""

from datetime import datetime, timedelta

from sqlalchemy import select, update

from app.core.call import Work
from app.core.errors import Conflict
from app.fruit.models import Fruit
from app.grasps.models import IS_UNDER_WAY, Grasp
from app.live import news
from app.stations.models import Station

ORDER_LIFETIME = timedelta(seconds=5)
_CLOCK_SKEW = timedelta(seconds=1)


def require_fresh(station: Station, issued_at: datetime, now: datetime) -> None:
    """Someone may have their hand in the gripper by the time that a delayed order arrives."""
    if issued_at > now + _CLOCK_SKEW:
        raise Conflict(
            f"The order is dated ahead of the server's clock, which reads {now}.", field="issued_at"
        )
    if now - issued_at >= ORDER_LIFETIME:
        raise Conflict(
            "The order was held up on its way, so nothing moved. Give it again.", field="issued_at"
        )
    if station.stopped_at and station.stopped_at >= issued_at:
        raise Conflict("Stop was pressed after this order was given, so nothing moved.", field="issued_at")
    if station.command_issued_at and station.command_issued_at > issued_at:
        raise overtaken()


def overtaken() -> Conflict:
    return Conflict("Another order got ahead of this one, so it was not carried out.", field="issued_at")


def void_pending(work: Work, station: Station, cause: str) -> None:
    """Whatever the station has not claimed yet. It must be locked."""
    station.command = None
    grasp = under_way(work, station.id)
    if grasp and grasp.status == "requested":
        finish(work, grasp, "cancelled", cause)


def under_way(work: Work, station_id: int) -> Grasp | None:
    """The station's current grasp, after ending one whose time is up. The station must be locked."""
    query = select(Grasp).where(Grasp.station_id == station_id, IS_UNDER_WAY)
    grasp = work.db.scalar(query.execution_options(populate_existing=True))
    if grasp is None or grasp.deadline > work.now():
        return grasp
    if grasp.status == "requested":
        advance(work, grasp, "cancelled", "The station did not take the request in time. Nothing moved.")
    else:
        silence = (
            "The station went silent. The gripper may have moved, and may be closed: look before you go on."
        )
        advance(work, grasp, "unknown", silence)
    return None


def advance(work: Work, grasp: Grasp, status: str, detail: str | None = None) -> None:
    grasp.status, grasp.detail = status, detail
    work.db.flush()
    # Every open console would fetch its page again, just as the server has the station's claim to answer.
    if status != "requested":
        news.announce(work.db, news.study_topic(grasp.study_id), "grasp")


def finish(work: Work, grasp: Grasp, status: str, detail: str | None = None) -> None:
    # A fruit that someone else has locked is skipped, as its reservation lapses by itself.
    ours = select(Fruit.id).where(Fruit.id == grasp.fruit_id, Fruit.reserved_until == grasp.deadline)
    unlocked = ours.with_for_update(key_share=True, skip_locked=True)
    work.db.execute(update(Fruit).where(Fruit.id.in_(unlocked)).values(reserved_until=None))
    advance(work, grasp, status, detail)
