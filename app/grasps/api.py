from uuid import UUID

from app.core.text import Code, Id
from app.grasps import operating
from app.grasps.schemas import GraspRequest, GraspView
from app.stations.schemas import Order, StationView
from app.web.routing import Caller, api_router

router = api_router("grasps")


@router.post("/studies/{slug}/grasps", status_code=202)
def request_grasp(call: Caller, slug: Code, request: GraspRequest) -> GraspView:
    return operating.request_grasp(call, slug, request)


@router.get("/studies/{slug}/grasps")
def recent_grasps(call: Caller, slug: Code) -> list[GraspView]:
    return operating.recent_grasps(call, slug)


@router.get("/grasps/{grasp_id}")
def get_grasp(call: Caller, grasp_id: UUID) -> GraspView:
    return operating.get_grasp(call, grasp_id)


@router.post("/stations/{station_id}/stop", status_code=202)
def stop(call: Caller, station_id: Id) -> StationView:
    """A station that is not online hears of it only when it is back."""
    return operating.stop(call, station_id)


@router.post("/stations/{station_id}/release", status_code=202)
def release(call: Caller, station_id: Id, order: Order) -> None:
    operating.command(call, station_id, "release", order.issued_at)


@router.post("/stations/{station_id}/activate", status_code=202)
def activate(call: Caller, station_id: Id, order: Order) -> None:
    """The gripper drops what it holds, and sweeps its whole stroke."""
    operating.command(call, station_id, "activate", order.issued_at)
