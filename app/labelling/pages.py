from fastapi import Request, Response

from app.core.call import Role
from app.core.errors import NotFound
from app.core.text import Code, Id
from app.fruit import steps
from app.fruit.replies import back
from app.fruit.schemas import NewRecord
from app.labelling import agreement, api, bench, photos
from app.labelling.agreement import Settlement
from app.protocols.schema import step_or_raise
from app.studies.access import open_study
from app.web.forms import Form
from app.web.rendering import render
from app.web.routing import Caller, accepts_up_to, page_router

router = page_router()
router.get("/fruit/{fruit_id}/photos/{sha256}")(api.get_photo)


@router.get("/studies/{slug}/bench")
def bench_page(
    request: Request, call: Caller, slug: Code, step: Code | None = None, code: Code | None = None
) -> Response:
    study = open_study(call, slug, Role.TECHNICIAN, even_blind=True)
    offered = steps.recordable(study.protocol, blind=study.blind)
    chosen = step_or_raise(offered, step) if step else bench.likeliest_step(study, offered)
    try:
        fruit, unknown = bench.scan(study, chosen, code) if chosen and code else None, None
    except NotFound as refusal:
        # The next scan must work without a click, so the bench stays.
        fruit, unknown = None, refusal.detail
    context = {"steps": offered, "step": chosen, "fruit": fruit, "unknown": unknown}
    return render(request, "labelling/bench.html", status=404 if unknown else 200, study=study, **context)


@router.post("/studies/{slug}/records")
@accepts_up_to(photos.MAX_BYTES)
def record_step(request: Request, call: Caller, form: Form, slug: Code) -> Response:
    study = open_study(call, slug, Role.TECHNICIAN, even_blind=True)
    step = step_or_raise(steps.recordable(study.protocol), form.text("step"))
    new = form.parse(NewRecord, fields=form.measured(step.inputs))
    photo = form.file("photo")
    with_photo = [photos.photo_draft(study, step.key, photo.file.read())] if photo else []
    return back(request, form, steps.record(call, slug, new, along=with_photo))


@router.post("/fruit/{fruit_id}/photos")
@accepts_up_to(photos.MAX_BYTES)
def add_photo(request: Request, call: Caller, form: Form, fruit_id: Id) -> Response:
    return back(request, form, photos.add_photo(call, fruit_id, form.file_or_raise("photo").file.read()))


@router.post("/studies/{slug}/settlements")
def settle_label(request: Request, call: Caller, form: Form, slug: Code) -> Response:
    settled = agreement.settle(call, slug, form.parse(Settlement))
    return back(request, form, settled, undoable=call.actor.is_a(Role.TECHNICIAN))
