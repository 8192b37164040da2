from collections import Counter
from typing import Annotated

from fastapi import Query, Request, Response

from app.captures import journal, service, waiting
from app.captures.grid import grid
from app.captures.mapping import shown_uses, typed_streams
from app.captures.references import WARM_UP
from app.captures.schemas import GridFilter, Handling, LampOn
from app.core.schema import Input
from app.core.text import Code, Id, Line, plural
from app.folders.service import list_folders
from app.sheets.limits import MAX_INSTRUMENT_BYTES
from app.studies.access import OpenStudy, open_study
from app.web.forms import Form, TypedForm
from app.web.rendering import redirect, render, with_query
from app.web.routing import Caller, accepts_up_to, page_router

router = page_router()


class _Renaming(Input):
    file: Id
    name: Line


class _Shown(GridFilter, Handling):
    """The answers stay in the address, from the preview to the storing."""


@router.get("/studies/{slug}/captures")
def captures_page(request: Request, call: Caller, slug: Code, shown: Annotated[_Shown, Query()]) -> Response:
    study = open_study(call, slug)
    files = waiting.listed(study)
    return render(
        request,
        "captures/captures.html",
        study=study,
        shown=shown,
        answers=_answers(shown),
        grid=grid(study, shown),
        waiting=files,
        uses=shown_uses(outcome.columns for _, outcome in files),
        counts=Counter(outcome.status for _, outcome in files),
        latest=journal.latest(study),
        lamp_on=service.lamp_on_since(study),
        warm_up=WARM_UP,
        most_bytes=MAX_INSTRUMENT_BYTES,
        folders=list_folders(study),
    )


@router.post("/studies/{slug}/captures")
@accepts_up_to(service.MOST_BYTES_A_REQUEST)
def drop_files(request: Request, call: Caller, form: Form, slug: Code) -> Response:
    study = service.open_to_capture(call, slug)
    waiting.add(call, study.row.id, service.dropped_files(form))
    return Response(status_code=204) if form.text("more") else _previewed(request, study, _handling(form))


@router.post("/studies/{slug}/captures/rename")
def rename_file(request: Request, call: Caller, form: Form, slug: Code) -> Response:
    study, wanted = service.open_to_capture(call, slug), form.parse(_Renaming)
    waiting.rename(study, wanted.file, wanted.name)
    return _previewed(request, study, _handling(form))


@router.post("/studies/{slug}/captures/store")
def store_files(request: Request, call: Caller, form: Form, slug: Code) -> Response:
    study = service.open_to_capture(call, slug)
    counts = Counter(outcome.status for outcome in waiting.store(study, _handling(form)))
    message = f"Stored {plural(counts['stored'], 'file')}."
    message += f" Refused, and still waiting: {counts['refused']:,}." * bool(counts["refused"])
    return redirect(request, f"{study.url}/captures", message)


@router.post("/studies/{slug}/captures/discard")
def discard_files(request: Request, call: Caller, slug: Code) -> Response:
    study = service.open_to_capture(call, slug)
    waiting.discard(call, study.row.id)
    return redirect(request, f"{study.url}/captures", "Discarded the waiting files.")


@router.post("/studies/{slug}/lamp")
def switch_lamp_on(request: Request, call: Caller, form: Form, slug: Code) -> Response:
    service.switch_lamp_on(call, slug, form.parse(LampOn))
    return redirect(request, f"/studies/{slug}/captures", "Noted when the lamp was switched on.")


def _handling(form: TypedForm) -> Handling:
    return form.parse(Handling, streams=typed_streams(form))


def _previewed(request: Request, study: OpenStudy, handling: Handling) -> Response:
    waiting.preview(study, handling)
    return redirect(request, with_query(f"{study.url}/captures", _answers(handling)))


def _answers(handling: Handling) -> dict[str, object]:
    """Those that were given. The page takes one column for the fruit."""
    given = handling.model_dump(include=set(Handling.model_fields), exclude_defaults=True)
    return given | ({"code": handling.code[0]} if handling.code else {})
