from fastapi import Request, Response

from app.allocation import service
from app.allocation.service import Allocation, Draw
from app.core.text import Code
from app.fruit import listing
from app.fruit.replies import back
from app.fruit.tally import tally, unallocated
from app.studies.access import open_study
from app.summary.service import balance
from app.web.forms import Form
from app.web.rendering import render
from app.web.routing import Caller, page_router

router = page_router()


@router.get("/studies/{slug}/allocation")
def allocation_page(request: Request, call: Caller, slug: Code) -> Response:
    study = open_study(call, slug)
    return render(
        request,
        "allocation/allocation.html",
        study=study,
        unallocated=unallocated(study, tally(study)),
        attributes=listing.attribute_names(study, *listing.UNALLOCATED),
        balance=balance(call, slug),
    )


@router.post("/studies/{slug}/allocations")
def allocate(request: Request, call: Caller, form: Form, slug: Code) -> Response:
    return back(request, form, service.allocate(call, slug, form.parse(Allocation)))


@router.post("/studies/{slug}/grasp-order")
def draw_grasp_order(request: Request, call: Caller, form: Form, slug: Code) -> Response:
    return back(request, form, service.draw_grasp_order(call, slug, form.parse(Draw)))
