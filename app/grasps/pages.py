from typing import Annotated
from uuid import UUID, uuid4

from fastapi import Query, Request, Response

from app.core.call import Role
from app.core.text import Code, Id
from app.grasps import operating, repeating
from app.grasps.positions import positions_of
from app.grasps.schemas import ConsoleView, GraspFilter, GraspRequest, Repeat
from app.sorting import service as sorting
from app.stations.schemas import Order
from app.stations.service import list_stations
from app.studies.access import open_study
from app.verdicts.service import in_service, verdict_of
from app.web.forms import Form, local_path
from app.web.rendering import redirect, render, with_query
from app.web.routing import Caller, page_router
from devices.station.health import describe_lack
from devices.station.messages import Command

router = page_router()


@router.post("/stations/{station_id}/stop")
def stop(request: Request, call: Caller, form: Form, station_id: Id) -> Response:
    station = operating.stop(call, station_id)
    unheard = f"{station.name} is offline, so Stop has not reached it. If it is moving, cut its power."
    return redirect(request, local_path(form.text("_page")), "Stop was sent." if station.online else unheard)


@router.post("/stations/{station_id}/commands/{command}")
def give_command(request: Request, call: Caller, form: Form, station_id: Id, command: Command) -> Response:
    operating.command(call, station_id, command, form.parse(Order).issued_at)
    return redirect(request, local_path(form.text("_page")))


@router.post("/studies/{slug}/grasps")
def request_grasp(request: Request, call: Caller, form: Form, slug: Code) -> Response:
    wanted = form.parse(GraspRequest, **({"fruit": None} if form.text("reference") else {}))
    grasp = operating.request_grasp(call, slug, wanted)
    # The form stays on this fruit until it is accepted. After a failure, it is still in the gripper.
    return redirect(request, with_query(f"/studies/{slug}/grasp", station=grasp.station_id, grasp=grasp.id))


@router.post("/grasps/{grasp_id}/repeat")
def prepare_repeat(request: Request, call: Caller, form: Form, grasp_id: UUID) -> Response:
    """Sets the trial aside and fills in the form. Only Grasp moves the gripper."""
    again = repeating.prepare(call, grasp_id, form.parse(Repeat))
    console = local_path(form.text("_page")).partition("?")[0]
    return redirect(request, with_query(console, again.model_dump(include=set(ConsoleView.model_fields))))


@router.get("/studies/{slug}/grasp")
def console_page(
    request: Request, call: Caller, slug: Code, shown: Annotated[ConsoleView, Query()]
) -> Response:
    study = open_study(call, slug, Role.OPERATOR)
    reviewed = operating.get_grasp(call, shown.grasp) if shown.grasp else None
    waiting = operating.waiting_fruit(study)
    code = (reviewed.fruit if reviewed else shown.fruit) or (waiting[0].code if waiting else "")
    positions = positions_of(study, code, reviewed) if study.protocol.grasps else None
    needed = positions.step.streams if positions else ()
    fitting = [
        rig for rig in list_stations(call) if rig.has_gripper and rig.simulated in (None, study.row.simulated)
    ]
    lacks = {rig.id: describe_lack(needed, rig.streams) for rig in fitting}
    station = min(
        fitting, key=lambda rig: (rig.id != shown.station, not rig.online, bool(lacks[rig.id])), default=None
    )
    return render(
        request,
        "grasps/console.html",
        study=study,
        stations=fitting,
        station=station,
        serving=in_service(study),
        sorting=sorting.state(call, study.row.id, station.id) if station else None,
        sort_id=uuid4(),
        lack=lacks[station.id] if station else None,
        waiting=waiting,
        current=code,
        positions=positions,
        chosen_position=shown.position,
        reason=shown.reason,
        new_id=uuid4(),
        reviewed=reviewed,
        verdict=verdict_of(study, reviewed.trial_id) if reviewed and reviewed.trial_id else None,
        recent=operating.list_grasps(call, slug, GraspFilter(limit=10)).items,
    )
