from typing import Annotated

from fastapi import Query, Request, Response

from app.captures import service, waiting
from app.captures.mapping import typed_streams
from app.core.call import Role
from app.core.text import plural
from app.ingest import importing
from app.ingest.schemas import FolderDraft, FolderImport
from app.sheets.limits import MAX_BYTES
from app.studies.schemas import time_zones
from app.web.forms import Form
from app.web.rendering import redirect, render, with_query
from app.web.routing import Caller, accepts_up_to, page_router

router = page_router()
_PAGE = "/studies/import/files"


@router.get(_PAGE)
def folder_page(request: Request, call: Caller, shown: Annotated[FolderDraft, Query()]) -> Response:
    folder = importing.dropped(call)
    # The address may outlive the files that its choices were about.
    shown = shown if folder.names else FolderDraft()
    report = importing.plan(call, folder, shown).report()
    return render(
        request,
        "ingest/folder.html",
        report=report,
        listed=sorted(report.files, key=lambda one: (one.status == "ready", not one.message)),
        sources=list(report.sources.items()),
        shown=shown,
        answers=_answers(shown),
        zones=time_zones(),
        most_bytes=MAX_BYTES,
    )


@router.post(_PAGE)
@accepts_up_to(service.MOST_BYTES_A_REQUEST)
def drop_files(request: Request, call: Caller, form: Form) -> Response:
    call.actor.must_be(Role.RESEARCHER)
    waiting.add(call, None, service.dropped_files(form))
    if form.text("more"):
        return Response(status_code=204)
    draft = form.parse(FolderDraft, streams=typed_streams(form))
    importing.preview_dropped(call, draft)
    return redirect(request, with_query(_PAGE, _answers(draft)))


@router.post(f"{_PAGE}/store")
def import_files(request: Request, call: Caller, form: Form) -> Response:
    wanted = form.parse(FolderImport, streams=typed_streams(form))
    report = importing.import_folder(call, importing.dropped(call), wanted)
    waiting.discard(call, None)
    refused = sum(one.status == "refused" for one in report.files)
    message = f"Imported {plural(report.trials, 'trial')} of {plural(report.fruit, 'fruit')}"
    message += f", and left out {plural(refused, 'file')}" * bool(refused)
    return redirect(
        request, f"/studies/{wanted.slug}/datasets", f"{message}. Freeze a dataset to train on it."
    )


@router.post(f"{_PAGE}/discard")
def discard_files(request: Request, call: Caller) -> Response:
    waiting.discard(call, None)
    return redirect(request, _PAGE, "Discarded the waiting files.")


def _answers(draft: FolderDraft) -> dict[str, object]:
    return draft.model_dump(exclude_defaults=True, exclude={"code"})
