from app.allocation import service
from app.allocation.service import Allocation, Draw
from app.core.text import Code
from app.fruit.schemas import Done
from app.web.routing import Caller, api_router

router = api_router("allocation")


@router.post("/studies/{slug}/allocations", status_code=201)
def allocate(call: Caller, slug: Code, wanted: Allocation) -> Done:
    return service.allocate(call, slug, wanted)


@router.post("/studies/{slug}/grasp-order", status_code=201)
def draw_grasp_order(call: Caller, slug: Code, wanted: Draw) -> Done:
    return service.draw_grasp_order(call, slug, wanted)
