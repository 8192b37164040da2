from uuid import uuid4

from fastapi import Request, Response

from app.core.call import Role
from app.core.text import Code, Id
from app.grasps import operating
from app.grasps.schemas import GraspRequest
from app.stations.schemas import Order
from app.stations.service import list_stations
from app.studies.access import open_study
from app.web.forms import Form, local_path
from app.web.rendering import redirect, render, with_query
from app.web.routing import Caller, page_router
from devices.station.messages import Command

router = page_router()


@router.post("/stations/{station_id}/stop")
def stop(request: Request, call: Caller, form: Form, station_id: Id) -> Response:
    operating.stop(call, station_id)
    return redirect(request, local_path(form.text("_page")), "Stop was sent.")


@router.post("/stations/{station_id}/commands/{command}")
def give_command(request: Request, call: Caller, form: Form, station_id: Id, command: Command) -> Response:
    operating.command(call, station_id, command, form.parse(Order).issued_at)
    return redirect(request, local_path(form.text("_page")))


@router.post("/studies/{slug}/grasps")
def request_grasp(request: Request, call: Caller, form: Form, slug: Code) -> Response:
    grasp = operating.request_grasp(call, slug, form.parse(GraspRequest))
    return redirect(request, with_query(f"/studies/{slug}/grasp", station=grasp.station_id))


@router.get("/studies/{slug}/grasp")
def console_page(
    request: Request, call: Caller, slug: Code, station: Id | None = None, fruit: str = ""
) -> Response:
    study = open_study(call, slug, Role.OPERATOR)
    fitting = [rig for rig in list_stations(call) if rig.simulated in (None, study.row.simulated)]
    chosen = min(fitting, key=lambda rig: (rig.id != station, not rig.online), default=None)
    return render(
        request,
        "grasps/console.html",
        study=study,
        stations=fitting,
        station=chosen,
        waiting=operating.waiting_fruit(study),
        code=fruit,
        grasp_id=uuid4(),
        recent=operating.recent_grasps(call, slug),
    )
