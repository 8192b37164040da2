from fastapi import Request, Response

from app.stations import service
from app.stations.schemas import NewStation
from app.web.forms import Form
from app.web.rendering import render
from app.web.routing import Caller, page_router

router = page_router()


@router.get("/stations")
def stations_page(request: Request, call: Caller) -> Response:
    return render(request, "stations/list.html", stations=service.list_stations(call), enrolled=None)


@router.post("/stations")
def enrol_station(request: Request, call: Caller, form: Form) -> Response:
    enrolled = service.enrol(call, form.parse(NewStation))
    return render(request, "stations/list.html", stations=service.list_stations(call), enrolled=enrolled)
