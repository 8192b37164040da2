from typing import Annotated

from fastapi import Depends, Query, Request, Response, UploadFile

from app.core.call import Call, Role
from app.core.errors import Refusal
from app.core.text import Code
from app.sheets import exporting, fruit_import, record_import
from app.sheets.exporting import Export
from app.sheets.limits import MAX_UPLOAD_BYTES
from app.sheets.options import RecordOptions, SheetOptions
from app.sheets.plans import Imported
from app.sheets.preview import PreviewView, preview, view_or_raise
from app.studies.access import open_study
from app.web.downloads import FILE, spooled
from app.web.routing import Caller, accepts_up_to, api_router, stores_nothing

router = api_router("sheets")


async def _only_a_file(request: Request) -> None:
    """Ignoring an option, such as a column's unit, would store wrong values."""
    for name in await request.form():
        if name != "file":
            raise Refusal(f"Send the option “{name:.40}” in the query string, not in the form.", field="body")


@router.post("/studies/{slug}/fruit/import", status_code=201, dependencies=[Depends(_only_a_file)])
@accepts_up_to(MAX_UPLOAD_BYTES)
def import_fruit(
    call: Caller, slug: Code, options: Annotated[SheetOptions, Query()], file: UploadFile
) -> Imported:
    return fruit_import.import_fruit(call, slug, file.file.read(), options)


@router.post("/studies/{slug}/records/import", status_code=201, dependencies=[Depends(_only_a_file)])
@accepts_up_to(MAX_UPLOAD_BYTES)
def import_records(
    call: Caller, slug: Code, options: Annotated[RecordOptions, Query()], file: UploadFile
) -> Imported:
    return record_import.import_records(call, slug, file.file.read(), options)


@router.post("/studies/{slug}/fruit/import/preview", dependencies=[Depends(_only_a_file)])
@accepts_up_to(MAX_UPLOAD_BYTES)
@stores_nothing
def preview_fruit_import(
    call: Caller, slug: Code, options: Annotated[SheetOptions, Query()], file: UploadFile
) -> PreviewView:
    return _preview(call, slug, file, options, None)


@router.post("/studies/{slug}/records/import/preview", dependencies=[Depends(_only_a_file)])
@accepts_up_to(MAX_UPLOAD_BYTES)
@stores_nothing
def preview_record_import(
    call: Caller, slug: Code, options: Annotated[RecordOptions, Query()], file: UploadFile
) -> PreviewView:
    return _preview(call, slug, file, options, options.step)


@router.get("/studies/{slug}/export", **FILE)
def export_sheet(call: Caller, slug: Code, wanted: Annotated[Export, Query()]) -> Response:
    study = open_study(call, slug)
    return spooled(study, wanted.step or "fruit", wanted.format, exporting.export(study, wanted))


def _preview(call: Call, slug: str, file: UploadFile, options: SheetOptions, step: str | None) -> PreviewView:
    study = open_study(call, slug, Role.TECHNICIAN)
    return view_or_raise(preview(study, file.file.read(), record_import.subject_for(study, step), options))
