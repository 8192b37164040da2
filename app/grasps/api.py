from typing import Annotated
from uuid import UUID

from fastapi import Query

from app.core.schema import Page
from app.core.text import Code, Id
from app.fruit.listing import view_of
from app.fruit.schemas import FruitView
from app.grasps import operating, repeating
from app.grasps.schemas import GraspAgain, GraspFilter, GraspRequest, GraspView, Repeat
from app.stations.schemas import Order, StationView
from app.studies.access import open_study
from app.web.routing import Caller, api_router

router = api_router("grasps")


@router.post("/studies/{slug}/grasps", status_code=202)
def request_grasp(call: Caller, slug: Code, request: GraspRequest) -> GraspView:
    return operating.request_grasp(call, slug, request)


@router.get("/studies/{slug}/grasps")
def list_grasps(call: Caller, slug: Code, wanted: Annotated[GraspFilter, Query()]) -> Page[GraspView]:
    """Newest first."""
    return operating.list_grasps(call, slug, wanted)


@router.get("/studies/{slug}/grasps/waiting")
def list_fruit_to_grasp(call: Caller, slug: Code) -> list[FruitView]:
    """The next few that are ready, in the grasp order."""
    study = open_study(call, slug)
    return [view_of(study, fruit) for fruit in operating.waiting_fruit(study)]


@router.post("/grasps/{grasp_id}/repeat")
def prepare_repeat(call: Caller, grasp_id: UUID, repeat: Repeat) -> GraspAgain:
    """Sets the grasp's trial aside, and moves nothing."""
    return repeating.prepare(call, grasp_id, repeat)


@router.get("/grasps/{grasp_id}")
def get_grasp(call: Caller, grasp_id: UUID) -> GraspView:
    return operating.get_grasp(call, grasp_id)


@router.post("/stations/{station_id}/stop", status_code=202)
def stop_gripper(call: Caller, station_id: Id) -> StationView:
    """A station that is not online hears of it only when it is back."""
    return operating.stop(call, station_id)


@router.post("/stations/{station_id}/release", status_code=202)
def release_gripper(call: Caller, station_id: Id, order: Order) -> None:
    operating.command(call, station_id, "release", order.issued_at)


@router.post("/stations/{station_id}/activate", status_code=202)
def activate_gripper(call: Caller, station_id: Id, order: Order) -> None:
    """The gripper drops what it holds, and sweeps its whole stroke."""
    operating.command(call, station_id, "activate", order.issued_at)
