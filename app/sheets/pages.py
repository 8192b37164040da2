from contextlib import suppress
from urllib.parse import urlencode

from fastapi import Request, Response
from starlette.datastructures import FormData

from app.core.call import Role
from app.core.errors import Refusal
from app.core.text import Code, Id
from app.sheets import api, fruit_import, limits, record_import
from app.sheets.dates import DATE_ORDERS
from app.sheets.grid import ENCODINGS, column_letters
from app.sheets.options import RecordOptions, SheetOptions
from app.sheets.preview import meaning_labels, preview
from app.studies.access import open_study
from app.uploads import service as uploads
from app.web.forms import Form, TypedForm
from app.web.rendering import redirect, render, with_query
from app.web.routing import Caller, accepts_up_to, page_router

router = page_router()
router.get("/studies/{slug}/export")(api.export_sheet)


@router.get("/studies/{slug}/import")
def import_page(request: Request, call: Caller, slug: Code, step: Code | None = None) -> Response:
    study = open_study(call, slug, Role.TECHNICIAN)
    subject = record_import.subject_for(study, step)
    return render(request, "sheets/choose.html", study=study, subject=subject, limits=limits)


@router.post("/studies/{slug}/import")
@accepts_up_to(limits.MAX_UPLOAD_BYTES)
def upload_sheet(request: Request, call: Caller, form: Form, slug: Code) -> Response:
    study = open_study(call, slug, Role.TECHNICIAN)
    file, cells = form.file("file"), form.text("cells")
    if bool(file) == bool(cells):
        raise Refusal("Either choose a file or paste cells.", field="file")
    name, data = (file.filename, file.file.read()) if file else ("Pasted cells", cells.encode("utf-8-sig"))
    upload_id = uploads.keep(study, name or "", data)
    return redirect(request, with_query(f"{study.url}/import/{upload_id}", step=form.text("step")))


@router.get("/studies/{slug}/import/{upload_id}")
def preview_page(request: Request, call: Caller, slug: Code, upload_id: Id) -> Response:
    study = open_study(call, slug, Role.TECHNICIAN)
    upload = uploads.fetch(study, upload_id)
    typed = TypedForm(FormData(list(request.query_params.multi_items())))
    options = _options(typed)
    if rejected := getattr(request.state, "rejected", None):
        # A refused import is shown with the choices that it was sent with, if they can be read.
        with suppress(Refusal):
            options = _options(TypedForm(rejected.typed))
    subject = record_import.subject_for(study, typed.text("step"))
    return render(
        request,
        "sheets/preview.html",
        study=study,
        subject=subject,
        upload=upload,
        options=options,
        shown=preview(study, upload.data, subject, options),
        labels=meaning_labels(subject),
        encodings=ENCODINGS,
        date_orders=DATE_ORDERS,
        column_letters=column_letters,
    )


@router.post("/studies/{slug}/import/{upload_id}")
def import_sheet(request: Request, call: Caller, form: Form, slug: Code, upload_id: Id) -> Response:
    study = open_study(call, slug, Role.TECHNICIAN)
    data, options = uploads.fetch(study, upload_id).data, _options(form)
    if form.text("preview"):
        query = urlencode(options.model_dump(exclude_defaults=True), doseq=True)
        return redirect(request, f"{request.url.path}?{query}")
    if isinstance(options, RecordOptions):
        done = record_import.import_records(call, slug, data, options)
    else:
        done = fruit_import.import_fruit(call, slug, data, options)
    return redirect(request, f"{study.url}/fruit", f"{done.summary}.")


def _options(form: TypedForm) -> SheetOptions:
    return form.parse(RecordOptions if form.text("step") else SheetOptions)
