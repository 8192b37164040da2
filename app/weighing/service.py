"""Asks a station for the weight on its balance. Nothing is recorded until a person submits it."""

from pydantic import Field

from app.core.call import Call, Role, StationCall, Work
from app.core.errors import Conflict, Refusal
from app.core.schema import Input, Output
from app.core.text import Id, some_of
from app.live import news
from app.stations import service as stations
from app.stations.models import Station
from app.studies.access import open_study
from devices.station.messages import Weighing, WeighingDue


class BalanceView(Output):
    station: int
    name: str


class WeighingRequest(Input):
    station: Id | None = Field(default=None, description="Needed only if several balances are online.")


class Weight(BalanceView):
    mass_g: float


def topic(station_id: int) -> str:
    return f"balance:{station_id}"


def list_balances(call: Call, slug: str) -> list[BalanceView]:
    """Those that are online, and real or simulated as the study is. It tells nothing of any fruit."""
    study = open_study(call, slug, Role.TECHNICIAN, even_blind=True)
    return [
        BalanceView(station=view.id, name=view.name)
        for view in stations.list_stations(call)
        if view.online and view.has_balance and view.simulated == study.row.simulated
    ]


def ask(call: Call, slug: str, wanted: WeighingRequest) -> tuple[BalanceView, int]:
    """Gives the number that the answer will have reached."""
    balances = [each for each in list_balances(call, slug) if wanted.station in (None, each.station)]
    if not balances:
        raise Conflict(
            "No such balance is online for this study. Start its station, or type the weight.",
            field="station",
        )
    if len(balances) > 1:
        named = some_of([f"{each.station} ({each.name})" for each in balances])
        raise Refusal(f"Several balances are online. Name one's station: {named}.", field="station")
    station = stations.lock(call, balances[0].station)
    station.weighings += 1
    news.announce(call.db, topic(station.id), "weighing")
    return balances[0], station.weighings


def answer(work: Work, balance: BalanceView, number: int) -> Weight | None:
    """None until the balance has been read after that request, so that an earlier load is never given."""
    latest = _latest(work.db.get_one(Station, balance.station))
    if latest.number < number:
        return None
    if latest.mass_g is None:
        raise Conflict(latest.problem or "The balance gave no weight.", field="station")
    return Weight(**dict(balance), mass_g=latest.mass_g)


def due(call: StationCall) -> WeighingDue:
    station = call.db.get_one(Station, call.station_id)
    return WeighingDue(number=station.weighings if station.weighings > _latest(station).number else None)


def report(call: StationCall, weighing: Weighing) -> None:
    station = stations.lock(call, call.station_id)
    if _latest(station).number < weighing.number <= station.weighings:
        station.weighing = weighing.model_dump()
        news.announce(call.db, topic(station.id), "weighing")


def _latest(station: Station) -> Weighing:
    return Weighing.model_validate(station.weighing or {"number": 0})
