"""For the script that puts a button beside each input in grams."""

from fastapi import Request, Response
from fastapi.responses import JSONResponse

from app.core.errors import Refusal
from app.core.text import Code
from app.web.forms import Form
from app.web.routing import Caller, page_router
from app.weighing import api, service
from app.weighing.service import BalanceView, WeighingRequest

router = page_router()


@router.get("/studies/{slug}/balances")
def list_balances(call: Caller, slug: Code) -> list[BalanceView]:
    return service.list_balances(call, slug)


@router.post("/studies/{slug}/weighings")
async def weigh(request: Request, call: Caller, form: Form, slug: Code) -> Response:
    try:
        weight = await api.weigh(request, call, slug, form.parse(WeighingRequest))
    except Refusal as refusal:
        return JSONResponse({"detail": refusal.detail}, refusal.status)
    return JSONResponse(weight.model_dump())
