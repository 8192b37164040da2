from typing import Annotated

from fastapi import Query, Response, UploadFile

from app.chambers import download, findings, flagging, service
from app.chambers.models import ChamberLog
from app.chambers.schemas import Checked, Imported, LogReport, LogView, NewLog
from app.core.text import Code, Id
from app.sheets.grid import MAX_BYTES
from app.studies.access import open_owner
from app.web.routing import Caller, accepts_up_to, api_router

router = api_router("chambers")


@router.post("/studies/{slug}/chamber-logs", status_code=201)
@accepts_up_to(MAX_BYTES)
def import_log(call: Caller, slug: Code, new: Annotated[NewLog, Query()], file: UploadFile) -> Imported:
    return service.import_log(call, slug, service.Original(file.filename or "log", file.file.read()), new)


@router.get("/studies/{slug}/chamber-logs")
def list_logs(call: Caller, slug: Code) -> list[LogView]:
    return service.list_logs(call, slug)


@router.post("/studies/{slug}/chamber-logs/check")
def check_fruit_against_logs(call: Caller, slug: Code) -> Checked:
    return service.check_fruit(call, slug)


@router.get("/chamber-logs/{log_id}")
def get_log(call: Caller, log_id: Id) -> LogReport:
    study, log = open_owner(call, ChamberLog, log_id)
    return findings.report(study, log, flagging.readings_of(study, log))


@router.get("/chamber-logs/{log_id}/file")
def download_log(call: Caller, log_id: Id) -> Response:
    return download.original_response(call, log_id)


@router.delete("/chamber-logs/{log_id}")
def remove_log(call: Caller, log_id: Id) -> Checked:
    return service.remove_log(call, log_id)
