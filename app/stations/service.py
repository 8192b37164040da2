"""Enrols stations, and keeps what each last said of itself."""

from datetime import datetime, timedelta

from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert

from app.core.call import Call, Role, StationCall, Work
from app.core.errors import Conflict, NotFound
from app.core.secrets import digest, new_secret
from app.live import news
from app.stations.models import Station
from app.stations.schemas import EnrolledStation, NewStation, StationView
from app.studies.models import Study
from devices.station.carrier import ARM_MOVING
from devices.station.messages import HEARTBEAT_S, Status

_OFFLINE_AFTER = timedelta(seconds=4 * HEARTBEAT_S)
_NOT_READY = {
    None: "It has no gripper.",
    "unreachable": "The gripper does not answer. Check its cable and power.",
    "inactive": "The gripper is not activated. Keep hands clear, and press Activate.",
    "activating": "The gripper is activating.",
    "moving": "The gripper is moving.",
    "closed": "The gripper is closed. Press Release.",
    "fault": "The gripper reports a fault.",
}


def enrol(call: Call, new: NewStation) -> EnrolledStation:
    """Enrolling a name again gives that station a new token, and ends the old one."""
    call.actor.must_be(Role.ADMIN)
    call.actor.must_be_unlimited()
    token = new_secret("flab_station_")
    row = insert(Station).values(name=new.name, token_digest=digest(token))
    renewed = row.on_conflict_do_update(index_elements=["name"], set_={"token_digest": digest(token)})
    return EnrolledStation(
        id=call.db.execute(renewed.returning(Station.id)).scalar_one(), name=new.name, token=token
    )


def id_for_token(work: Work, token: str) -> int | None:
    return work.db.connection().scalar(select(Station.id).where(Station.token_digest == digest(token)))


def list_stations(call: Call) -> list[StationView]:
    now = call.now()
    return [view_of(station, now) for station in call.db.scalars(select(Station).order_by(Station.name))]


def lock(work: Work, station_id: int) -> Station:
    """Lock a grasp's fruit first, so that Stop, which needs only this lock, never waits for a fruit."""
    station = work.db.get(Station, station_id, with_for_update={"key_share": True}, populate_existing=True)
    if station is None:
        raise NotFound("There is no such station.", field="station")
    return station


def report(call: StationCall, station: Station, status: Status) -> None:
    now = call.now()
    before = view_of(station, now)
    is_at_work = status.gripper in ("moving", "closed") or status.problem == ARM_MOVING
    if not before.online or ((status.problem or status.gripper != "open") and not is_at_work):
        station.troubled_at = now
    station.status, station.seen_at = status.model_dump(), now
    if view_of(station, now).model_dump(exclude={"seen_at"}) != before.model_dump(exclude={"seen_at"}):
        news.announce(call.db, news.STATIONS, "station")


def is_online(station: Station, now: datetime) -> bool:
    return station.seen_at is not None and now - station.seen_at < _OFFLINE_AFTER


def require_online(station: Station, now: datetime) -> StationView:
    view = view_of(station, now)
    if not view.online:
        raise Conflict(f"{station.name} is offline. Nothing was queued.", field="station")
    return view


def require_like_study(station: Station, study: Study, *, is_simulated: bool | None) -> None:
    if is_simulated != study.simulated:
        rig, fruit = ("simulated", "real") if is_simulated else ("real", "simulated")
        raise Conflict(
            f"{station.name} is a {rig} rig, and this is a study of {fruit} fruit.", field="station"
        )


def status_of(station: Station) -> Status | None:
    return Status.model_validate(station.status) if station.status else None


def view_of(station: Station, now: datetime) -> StationView:
    status, online = status_of(station), is_online(station, now)
    if status and online:
        problem = status.problem or _NOT_READY.get(status.gripper)
    else:
        problem = "It is offline. Start `fruitlab station` on its bench PC."
    return StationView(
        id=station.id,
        name=station.name,
        online=online,
        simulated=status.simulated if status else None,
        gripper=status.gripper if status and online else None,
        has_gripper=not status or status.gripper is not None,
        streams=status.streams if status else [],
        has_balance=bool(status and status.has_balance),
        folders=[folder.name for folder in status.folders] if status else [],
        seen_at=station.seen_at,
        problem=problem,
    )
