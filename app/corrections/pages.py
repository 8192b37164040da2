from contextlib import suppress

from fastapi import Request, Response

from app.core.schema import Paging
from app.core.text import Code, Id
from app.corrections import entries, mixups, undoing
from app.corrections.schemas import Change, Correction, Swap, TrialChange, Undo
from app.fruit import timeline
from app.fruit.replies import back
from app.protocols.fields import Value, read_number, show_value
from app.studies.access import open_study
from app.web.forms import Form
from app.web.rendering import render
from app.web.routing import Caller, page_router

router = page_router()


@router.get("/studies/{slug}/trail")
def trail_page(request: Request, call: Caller, slug: Code, cursor: Id | None = None) -> Response:
    page = undoing.trail(call, slug, Paging(limit=50, cursor=cursor))
    return render(request, "corrections/trail.html", study=open_study(call, slug), page=page)


@router.post("/actions/{action_id}/undo")
def undo_action(request: Request, call: Caller, form: Form, action_id: Id) -> Response:
    return back(request, form, undoing.undo(call, action_id, form.parse(Undo)), undoable=False)


@router.get("/fruit/{fruit_id}/events/{seq}")
def correction_page(request: Request, call: Caller, fruit_id: Id, seq: Id) -> Response:
    study, fruit, event = entries.open_entry(call, fruit_id, seq)
    return render(
        request,
        "corrections/entry.html",
        study=study,
        fruit=fruit,
        event=event,
        description=timeline.describe(study, event),
        measures=entries.inputs_for(study, fruit, event),
        can_void=event.kind not in undoing.LASTING,
    )


@router.post("/fruit/{fruit_id}/events/{seq}/correction")
def correct_entry(request: Request, call: Caller, form: Form, fruit_id: Id, seq: Id) -> Response:
    study, fruit, event = entries.open_entry(call, fruit_id, seq)
    attributes = {
        name: _like(value, typed)
        for number, (name, value) in enumerate(event.data.get("attributes", {}).items())
        if (typed := form.text(f"attribute.{number}")) != show_value(value)
    }
    fields = form.measured(entries.inputs_for(study, fruit, event))
    place = form.text("place") if "place" in event.data else None
    correction = form.parse(Correction, fields=fields, attributes=attributes, place=place)
    return back(request, form, entries.correct(call, fruit_id, seq, correction))


@router.post("/fruit/{fruit_id}/events/{seq}/void")
def strike_out_entry(request: Request, call: Caller, form: Form, fruit_id: Id, seq: Id) -> Response:
    return back(request, form, entries.void(call, fruit_id, seq, form.parse(Change)))


@router.post("/fruit/{fruit_id}/swap")
def swap_fruit(request: Request, call: Caller, form: Form, fruit_id: Id) -> Response:
    return back(request, form, mixups.swap(call, fruit_id, form.parse(Swap)), undoable=False)


@router.post("/trials/{trial_id}/correction")
def change_trial(request: Request, call: Caller, form: Form, trial_id: Id) -> Response:
    return back(request, form, mixups.change_trial(call, trial_id, form.parse(TrialChange)), undoable=False)


def _like(stored: Value, typed: str) -> Value:
    """A form gives only text, and an attribute that was a number must stay one."""
    if isinstance(stored, float):
        with suppress(ValueError):
            return read_number(typed)
    return typed
