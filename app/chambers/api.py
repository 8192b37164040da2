from typing import Annotated

from fastapi import Query, Response, UploadFile

from app.chambers import download, findings, service
from app.chambers.models import ChamberLog
from app.chambers.schemas import Checked, ImportedLog, LogFilter, LogPreview, LogReport, LogView, NewLog
from app.chambers.series import Readings
from app.core.call import Role
from app.core.schema import Page
from app.core.text import Code, Id
from app.sheets.grid import MAX_BYTES
from app.studies.access import open_owner, open_study
from app.web.downloads import FILE
from app.web.routing import Caller, accepts_up_to, api_router, stores_nothing

router = api_router("chambers")


@router.post("/studies/{slug}/chamber-logs", status_code=201)
@accepts_up_to(MAX_BYTES)
def import_log(call: Caller, slug: Code, new: Annotated[NewLog, Query()], file: UploadFile) -> ImportedLog:
    return service.import_log(call, slug, service.Original(file.filename or "log", file.file.read()), new)


@router.post("/studies/{slug}/chamber-logs/preview")
@accepts_up_to(MAX_BYTES)
@stores_nothing
def preview_log(call: Caller, slug: Code, new: Annotated[NewLog, Query()], file: UploadFile) -> LogPreview:
    """What an import would find."""
    study = open_study(call, slug, Role.TECHNICIAN)
    hold, log = service.read_for(study, file.file.read(), new)
    found = findings.findings(study, hold, new.place, new.tolerance_min, Readings.of(log))
    return LogPreview(**dict(found), readings=len(log.times), understood=log.understood)


@router.get("/studies/{slug}/chamber-logs")
def list_logs(call: Caller, slug: Code, wanted: Annotated[LogFilter, Query()]) -> Page[LogView]:
    """The latest import first."""
    return service.list_logs(call, slug, wanted)


@router.post("/studies/{slug}/chamber-logs/check")
def check_fruit_against_logs(call: Caller, slug: Code) -> Checked:
    return service.check_fruit(call, slug)


@router.get("/chamber-logs/{log_id}")
def get_log(call: Caller, log_id: Id) -> LogReport:
    return findings.report(*open_owner(call, ChamberLog, log_id))


@router.get("/chamber-logs/{log_id}/file", **FILE)
def download_log(call: Caller, log_id: Id) -> Response:
    return download.original_response(call, log_id)


@router.delete("/chamber-logs/{log_id}")
def remove_log(call: Caller, log_id: Id) -> Checked:
    return service.remove_log(call, log_id)
