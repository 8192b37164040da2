from app.stations import service
from app.stations.schemas import EnrolledStation, NewStation, StationView
from app.web.routing import Caller, api_router

router = api_router("stations")


@router.get("/stations")
def list_stations(call: Caller) -> list[StationView]:
    return service.list_stations(call)


@router.post("/stations", status_code=201)
def enrol_station(call: Caller, new: NewStation) -> EnrolledStation:
    return service.enrol(call, new)
