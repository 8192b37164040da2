from fastapi import Request, Response
from pydantic import BaseModel

from app.core.text import Code
from app.protocols import versions
from app.protocols.changes import FILE_KIND_NAMES, TYPE_NAMES
from app.protocols.draft import ProtocolDraft, draft_of, nested
from app.protocols.reading import LABELS, Reading
from app.protocols.rearranging import rearrange
from app.studies.access import OpenStudy, open_study
from app.web.forms import Form, TypedForm, validated
from app.web.rendering import redirect, render
from app.web.routing import Caller, page_router

router = page_router()


class Editing(BaseModel):
    version: int
    protocol: ProtocolDraft
    reason: str = ""


@router.get("/studies/{slug}/protocol")
def protocol_page(request: Request, call: Caller, slug: Code, version: int | None = None) -> Response:
    study, known = open_study(call, slug, even_blind=True), versions.list_versions(call, slug)
    return render(
        request, "protocols/protocol.html", study=study, versions=known, shown=versions.pick(known, version)
    )


@router.get("/studies/{slug}/protocol/edit")
def editor_page(request: Request, call: Caller, slug: Code) -> Response:
    study = versions.open_to_amend(call, slug)
    rejected = getattr(request.state, "rejected", None)
    if rejected and "version" in rejected.typed:
        faulty = [problem.field for problem in rejected.refusal.problems]
        return _editor(request, study, _typed_in(TypedForm(rejected.typed)), faulty)
    return _editor(
        request, study, Editing(version=len(study.versions), protocol=draft_of(study.protocol)), []
    )


@router.post("/studies/{slug}/protocol/edit")
def edit_protocol(request: Request, call: Caller, form: Form, slug: Code) -> Response:
    study, editing = versions.open_to_amend(call, slug), _typed_in(form)
    if button := form.text("button"):
        verb, _, name = button.partition(" ")
        before = editing.protocol.row_keys
        shown = rearrange(editing.protocol, verb, name)
        if removed := before - editing.protocol.row_keys:
            versions.require_unused(study, removed, name)
        return _editor(request, study, editing, [] if verb == "hide" else [shown], verb, shown)
    versions.require_latest(study, editing.version)
    protocol = Reading(editing.protocol, study.protocol).protocol_or_raise()
    saved = versions.amend(call, slug, form.parse(versions.Amendment, protocol=protocol))
    message = (
        f"Saved as version {saved.version}." if saved.version > editing.version else "Nothing was changed."
    )
    return redirect(request, f"{study.url}/protocol", message)


def _typed_in(form: TypedForm) -> Editing:
    return form.parse(Editing, protocol=validated(ProtocolDraft, nested(form.data.multi_items())))


def _editor(
    request: Request, study: OpenStudy, editing: Editing, to_open: list[str], verb: str = "", shown: str = ""
) -> Response:
    """Opens each part that holds one of the inputs `to_open`. `verb` is what was just done to `shown`."""
    paths = [name.split(".") for name in to_open]
    return render(
        request,
        "protocols/edit.html",
        study=study,
        version=editing.version,
        reason=editing.reason,
        draft=editing.protocol,
        reading=Reading(editing.protocol, study.protocol),
        opened={".".join(path[:depth]) for path in paths for depth in (2, 3)} - {""},
        verb=verb,
        shown=shown,
        has_fruit=versions.has_fruit(study),
        LABELS=LABELS,
        TYPE_NAMES=TYPE_NAMES,
        FILE_KIND_NAMES=FILE_KIND_NAMES,
    )
