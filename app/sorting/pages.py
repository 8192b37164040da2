from fastapi import Request, Response

from app.core.text import Code
from app.sorting import service
from app.sorting.service import SortRequest, Switch
from app.web.forms import Form
from app.web.rendering import redirect, with_query
from app.web.routing import Caller, page_router

router = page_router()


@router.post("/studies/{slug}/sorting")
def arm_or_disarm(request: Request, call: Caller, form: Form, slug: Code) -> Response:
    service.switch(call, slug, wanted := form.parse(Switch))
    return redirect(request, with_query(f"/studies/{slug}/grasp", station=wanted.station))


@router.post("/studies/{slug}/sorting/grasps")
def sort_next(request: Request, call: Caller, form: Form, slug: Code) -> Response:
    grasp = service.sort_next(call, slug, form.parse(SortRequest))
    return redirect(request, with_query(f"/studies/{slug}/grasp", station=grasp.station_id, grasp=grasp.id))
