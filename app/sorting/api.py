from app.core.text import Code, Id
from app.grasps.schemas import GraspView
from app.sorting import service
from app.sorting.service import SortingView, SortRequest, Switch
from app.studies.access import open_study
from app.web.routing import Caller, api_router

router = api_router("verdicts")


@router.get("/studies/{slug}/sorting")
def get_sorting(call: Caller, slug: Code, station: Id) -> SortingView:
    return service.state(call, open_study(call, slug).row.id, station)


@router.post("/studies/{slug}/sorting")
def arm_or_disarm(call: Caller, slug: Code, wanted: Switch) -> SortingView:
    return service.switch(call, slug, wanted)


@router.post("/studies/{slug}/sorting/grasps", status_code=202)
def sort_next(call: Caller, slug: Code, request: SortRequest) -> GraspView:
    return service.sort_next(call, slug, request)
