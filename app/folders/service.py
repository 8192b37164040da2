"""What a technician does with a station's folder. A station itself never chooses a study."""

from uuid import UUID, uuid4

from sqlalchemy import select

from app.accounts.models import User
from app.core.call import Call, Role
from app.core.errors import Conflict, NotFound
from app.folders.models import FolderConnection
from app.folders.receiving import why_paused
from app.folders.schemas import FilesWanted, FolderChoice, FolderView
from app.stations import service as stations
from app.stations.models import Station
from app.studies.access import OpenStudy, open_owner, open_study
from devices.station.messages import FolderReport

_COUNTS = {"sent", "waiting", "earlier", "refused", "refusals"}


def list_folders(study: OpenStudy) -> list[FolderView]:
    """Those that feed the study, and those that could."""
    db = study.call.db
    connections = {(each.station_id, each.folder): each for each in db.scalars(select(FolderConnection))}
    views = []
    for station in db.scalars(select(Station).order_by(Station.name)):
        status = stations.status_of(station)
        reports = {report.name: report for report in status.folders} if status else {}
        names = set(reports) if status and status.simulated == study.row.simulated else set()
        names |= {
            each.folder
            for each in connections.values()
            if (each.station_id, each.study_id) == (station.id, study.row.id)
        }
        views += [
            _view_of(study, station, name, reports.get(name), connections.get((station.id, name)))
            for name in sorted(names)
        ]
    return views


def connect(call: Call, slug: str, choice: FolderChoice) -> FolderView:
    """Connecting a folder again only changes whom its station acts for, so that no waiting file is lost."""
    study = open_study(call, slug, Role.TECHNICIAN)
    if not study.protocol.file_captures:
        raise Conflict("This study's protocol has no step that takes files.")
    station = stations.lock(call, choice.station)
    view = stations.view_of(station, call.now())
    if choice.folder not in view.folders:
        raise NotFound(f"{station.name} watches no folder called “{choice.folder}”.", field="folder")
    stations.require_like_study(station, study.row, is_simulated=view.simulated)
    connection = call.db.scalar(
        select(FolderConnection).filter_by(station_id=station.id, folder=choice.folder)
    )
    if connection is None:
        connection = FolderConnection(
            id=uuid4(),
            study_id=study.row.id,
            station_id=station.id,
            folder=choice.folder,
            connected_at=call.now(),
        )
        call.db.add(connection)
    elif connection.study_id != study.row.id:
        raise Conflict(
            "That folder feeds another study. It must be disconnected there first.", field="folder"
        )
    connection.user_id = call.actor.id
    study.log(f"Connected the folder {choice.folder} of {station.name}")
    return next(each for each in list_folders(study) if each.connection == connection.id)


def disconnect(call: Call, connection_id: UUID) -> None:
    study, connection, name = _open(call, connection_id)
    call.db.delete(connection)
    study.log(f"Disconnected {name}")


def ask_for_files(call: Call, connection_id: UUID, wanted: FilesWanted) -> None:
    study, connection, name = _open(call, connection_id)
    if wanted.files == "refused":
        connection.resends += 1
    else:
        connection.sweeps += 1
    study.log(f"Asked for the {wanted.files} files in {name}")


def _open(call: Call, connection_id: UUID) -> tuple[OpenStudy, FolderConnection, str]:
    study, connection = open_owner(call, FolderConnection, connection_id, Role.TECHNICIAN)
    station = stations.lock(call, connection.station_id)
    if not call.db.get(FolderConnection, connection_id, populate_existing=True):
        raise NotFound("That folder has just been disconnected.")
    return study, connection, f"the folder {connection.folder} of {station.name}"


def _view_of(
    study: OpenStudy,
    station: Station,
    name: str,
    report: FolderReport | None,
    connection: FolderConnection | None,
) -> FolderView:
    view = FolderView(
        station=station.id,
        station_name=station.name,
        folder=name,
        online=stations.is_online(station, study.call.now()),
        is_taken=connection is not None and connection.study_id != study.row.id,
    )
    # A report may name the files of the study that the folder feeds, or last fed.
    if connection is None or view.is_taken:
        view.problem = report.problem if report and not report.connection else None
        return view
    view.connection, view.acts_for = connection.id, study.call.db.get_one(User, connection.user_id).name
    view.problem = why_paused(study.call, connection)
    if report is None:
        view.problem = view.problem or "The station's file no longer names this folder."
    elif report.connection in (None, connection.id):
        view.problem, view.is_heard = view.problem or report.problem, bool(report.connection)
        return view.model_copy(update=report.model_dump(include=_COUNTS))
    return view
