from fastapi import Request, Response

from app.accounts import users
from app.accounts.schemas import UserFilter
from app.core.call import Role
from app.core.text import Code
from app.fruit.board import board
from app.fruit.schemas import TrayFilter
from app.fruit.trays import list_trays
from app.health.service import warnings
from app.protocols.shipped import shipped
from app.stations.service import list_stations
from app.studies import members, service
from app.studies.access import open_study
from app.studies.schemas import Membership, NewStudy, StudyFilter, time_zones
from app.web.forms import Form, from_query
from app.web.rendering import redirect, render
from app.web.routing import Caller, page_router

router = page_router()


@router.get("/")
def studies_page(request: Request, call: Caller) -> Response:
    wanted = from_query(request, StudyFilter)
    studies = service.page_of_studies(call, wanted)
    return render(request, "studies/list.html", wanted=wanted, studies=studies, warnings=warnings(call))


@router.get("/studies/new")
def new_study_page(request: Request, call: Caller) -> Response:
    call.actor.must_be(Role.RESEARCHER)
    protocols = [(key, protocol.name) for key, protocol in shipped().items()]
    rigs = {station.simulated for station in list_stations(call)}
    return render(
        request, "studies/new.html", protocols=protocols, zones=time_zones(), only_simulated=rigs == {True}
    )


@router.post("/studies")
def create_study(request: Request, call: Caller, form: Form) -> Response:
    study = service.create(call, form.parse(NewStudy))
    return redirect(request, study.url, f"Created {study.row.name}.")


@router.get("/studies/{slug}")
def board_page(request: Request, call: Caller, slug: Code) -> Response:
    study = open_study(call, slug, even_blind=True)
    if study.blind:
        return redirect(request, f"{study.url}/{'bench' if call.actor.is_a(Role.TECHNICIAN) else 'members'}")
    return render(
        request,
        "studies/board.html",
        study=study,
        board=board(call, slug),
        trays=list_trays(call, slug, from_query(request, TrayFilter)),
    )


@router.get("/studies/{slug}/members")
def members_page(request: Request, call: Caller, slug: Code) -> Response:
    study, current = open_study(call, slug, even_blind=True), members.list_members(call, slug)
    active = UserFilter(active=True, limit=10_000)
    everyone = users.list_users(call, active).items if call.actor.is_a(Role.RESEARCHER) else []
    inside = {member.name for member in current}
    others = [user.name for user in everyone if user.name not in inside]
    return render(request, "studies/members.html", study=study, members=current, others=others)


@router.post("/studies/{slug}/members")
def set_member(request: Request, call: Caller, form: Form, slug: Code) -> Response:
    members.set_member(call, slug, membership := form.parse(Membership))
    return redirect(request, f"/studies/{slug}/members", f"Saved {membership.name}.")


@router.post("/studies/{slug}/members/remove")
def remove_member(request: Request, call: Caller, form: Form, slug: Code) -> Response:
    members.remove_member(call, slug, name := form.parse(Membership).name)
    return redirect(
        request, "/" if name == call.actor.name else f"/studies/{slug}/members", f"Removed {name}."
    )
