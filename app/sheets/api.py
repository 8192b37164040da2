from typing import Annotated

from fastapi import Depends, Query, Request, Response, UploadFile

from app.core.errors import Refusal
from app.core.text import Code
from app.sheets import exporting, fruit_import, record_import
from app.sheets.exporting import Export
from app.sheets.limits import MAX_UPLOAD_BYTES
from app.sheets.options import RecordOptions, SheetOptions
from app.sheets.plans import Imported
from app.studies.access import open_study
from app.web.downloads import FILE, spooled
from app.web.routing import Caller, accepts_up_to, api_router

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


@router.get("/studies/{slug}/export", **FILE)
def export_sheet(call: Caller, slug: Code, wanted: Annotated[Export, Query()]) -> Response:
    study = open_study(call, slug)
    return spooled(study, wanted.step or "fruit", wanted.format, exporting.export(study, wanted))
