"""What a station asks of the server about its folders."""

from uuid import UUID

from sqlalchemy import select

from app.accounts.models import User
from app.captures.intake import Arrival, take_files
from app.core.call import Actor, Call, Role, StationCall, Work
from app.core.errors import Forbidden, NotFound, Refusal
from app.folders.models import FolderConnection
from app.stations import service as stations
from app.stations.models import Station
from app.studies.access import OpenStudy, open_study
from devices.station.messages import Connection, Connections, Receipt, SavedFile


def connections(call: StationCall) -> Connections:
    own = call.db.scalars(select(FolderConnection).filter_by(station_id=call.station_id)).all()
    return Connections(
        by_folder={
            each.folder: Connection(
                id=each.id,
                is_paused=bool(why_paused(call, each)),
                age_s=(call.now() - each.connected_at).total_seconds(),
                resends=each.resends,
                sweeps=each.sweeps,
            )
            for each in own
        }
    )


def take_file(call: StationCall, connection_id: UUID, file: SavedFile, data: bytes) -> Receipt:
    connection = call.db.get(FolderConnection, connection_id)
    if connection is None or connection.station_id != call.station_id:
        raise NotFound("This station has no such connection.")
    try:
        study = _open_study(call, connection, Role.TECHNICIAN, is_simulated=file.simulated)
    except Refusal as refusal:
        # It says nothing against the file, which the station keeps for later.
        raise Forbidden(refusal.detail) from refusal
    [outcome] = take_files(study, [Arrival(file.name, data, file.saved_at)], witnessed=True)
    return Receipt(refusal=outcome.message if outcome.status == "refused" else None)


def why_paused(work: Work, connection: FolderConnection) -> str | None:
    try:
        _open_study(work, connection, Role.VIEWER)
    except Refusal as refusal:
        return refusal.detail
    return None


def _open_study(
    work: Work, connection: FolderConnection, role: Role, *, is_simulated: bool | None = None
) -> OpenStudy:
    """With the rights that the person has now. The role says only whether the study is locked for writing."""
    user, station = work.db.get_one(User, connection.user_id), work.db.get_one(Station, connection.station_id)
    call = Call(work.db, work.now, Actor(user.id, user.name, frozenset(user.roles if user.active else ())))
    try:
        call.actor.must_be(Role.TECHNICIAN)
        study = open_study(call, connection.study_id, role)
    except Refusal as refusal:
        raise Forbidden(
            f"{user.name} may no longer add captures to this study. Files wait until a technician takes over."
        ) from refusal
    for said in {stations.view_of(station, work.now()).simulated, is_simulated} - {None}:
        stations.require_like_study(station, study.row, is_simulated=said)
    return study
