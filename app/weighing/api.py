from functools import partial

from fastapi import Request
from starlette.concurrency import run_in_threadpool

from app.core.errors import Conflict
from app.core.text import Code
from app.stations.long_poll import long_poll
from app.web.routing import Caller, api_router, committing, stores_nothing
from app.weighing import service
from app.weighing.service import BalanceView, WeighingRequest, Weight
from devices.station.messages import WEIGH_WITHIN_S

router = api_router("weighing")


@router.get("/studies/{slug}/balances")
def list_balances(call: Caller, slug: Code) -> list[BalanceView]:
    return service.list_balances(call, slug)


@router.post("/studies/{slug}/weighings")
@stores_nothing
async def weigh(request: Request, call: Caller, slug: Code, wanted: WeighingRequest) -> Weight:
    """Waits some seconds for a stable weight, and records nothing."""
    balance, number = await run_in_threadpool(committing(service.ask), call=call, slug=slug, wanted=wanted)
    look = partial(committing(service.answer), work=call, balance=balance, number=number)
    # The station may first have to finish someone else's weighing.
    within_s = 2 * WEIGH_WITHIN_S + 1
    if weight := await long_poll(
        request, service.topic(balance.station), look, until=bool, within_s=within_s
    ):
        return weight
    raise Conflict(f"{balance.name} did not answer. Check its station, or type the weight.", field="station")
