from typing import Any

from fastapi import Request, Response

from app.chambers import download, findings, flagging, service
from app.chambers.columns import UNITS
from app.chambers.models import ChamberLog
from app.chambers.schemas import LogFilter, NewLog
from app.chambers.series import Readings
from app.core.call import Role
from app.core.errors import Refusal
from app.core.text import Code, Id
from app.sheets.dates import DATE_ORDERS
from app.sheets.grid import ENCODINGS, MAX_BYTES
from app.studies.access import open_owner, open_study
from app.uploads import service as uploads
from app.web.forms import Form, from_query, validated
from app.web.rendering import redirect, render, with_query
from app.web.routing import Caller, accepts_up_to, page_router

router = page_router()
_CHOICES = {"date_order": DATE_ORDERS, "unit": UNITS, "encoding": ENCODINGS}


@router.get("/studies/{slug}/chambers")
def logs_page(request: Request, call: Caller, slug: Code) -> Response:
    study = open_study(call, slug)
    logs, to_check = (
        service.list_logs(call, slug, from_query(request, LogFilter)),
        service.out_of_date(study),
    )
    return render(request, "chambers/list.html", study=study, logs=logs, to_check=to_check)


@router.post("/studies/{slug}/chambers")
@accepts_up_to(MAX_BYTES)
def upload_log(request: Request, call: Caller, form: Form, slug: Code) -> Response:
    study = open_study(call, slug, Role.TECHNICIAN)
    new, file = form.parse(NewLog), form.file_or_raise("file")
    upload_id = uploads.keep(study, file.filename or "", file.file.read())
    preview = f"{study.url}/chambers/import/{upload_id}"
    return redirect(request, with_query(preview, new.model_dump(exclude_defaults=True)))


@router.get("/studies/{slug}/chambers/import/{upload_id}")
def preview_page(request: Request, call: Caller, slug: Code, upload_id: Id) -> Response:
    study = open_study(call, slug, Role.TECHNICIAN)
    upload = uploads.fetch(study, upload_id)
    typed = {name: value for name, value in request.query_params.items() if value.strip()}
    frame: dict[str, Any] = {"study": study, "name": upload.name, "typed": typed, "choices": _CHOICES}
    try:
        new = validated(NewLog, typed)
        hold, log = service.read_for(study, upload.data, new)
    except Refusal as refusal:
        return render(request, "chambers/preview.html", status=refusal.status, refusal=refusal, **frame)
    readings = Readings.of(log)
    return render(
        request,
        "chambers/preview.html",
        refusal=None,
        log=log,
        found=findings.findings(study, hold, new.place, new.tolerance_min, readings),
        figures=findings.log_plots(study, hold, readings),
        **frame,
    )


@router.post("/studies/{slug}/chambers/import/{upload_id}")
def import_log(request: Request, call: Caller, form: Form, slug: Code, upload_id: Id) -> Response:
    upload = uploads.fetch(open_study(call, slug, Role.TECHNICIAN), upload_id)
    imported = service.import_log(call, slug, service.Original(upload.name, upload.data), form.parse(NewLog))
    return redirect(request, f"/chamber-logs/{imported.log.id}", f"{imported.summary}.")


@router.post("/studies/{slug}/chambers/check")
def check_fruit(request: Request, call: Caller, slug: Code) -> Response:
    return redirect(request, f"/studies/{slug}/chambers", f"{service.check_fruit(call, slug).summary}.")


@router.get("/chamber-logs/{log_id}")
def log_page(request: Request, call: Caller, log_id: Id) -> Response:
    study, log = open_owner(call, ChamberLog, log_id)
    hold, readings = findings.hold_of(study, log), flagging.readings_of(study, log)
    return render(
        request,
        "chambers/log.html",
        study=study,
        hold=hold,
        log=findings.report(study, log),
        figures=findings.log_plots(study, hold, readings),
        to_check=service.out_of_date(study),
    )


@router.get("/chamber-logs/{log_id}/file")
def download_log(call: Caller, log_id: Id) -> Response:
    return download.original_response(call, log_id)


@router.post("/chamber-logs/{log_id}/remove")
def remove_log(request: Request, call: Caller, log_id: Id) -> Response:
    study, _ = open_owner(call, ChamberLog, log_id)
    return redirect(request, f"{study.url}/chambers", f"{service.remove_log(call, log_id).summary}.")
