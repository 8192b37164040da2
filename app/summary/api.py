from app.core.text import Code
from app.summary import service
from app.summary.service import BatchBalance, Summary
from app.web.routing import Caller, api_router

router = api_router("summary")


@router.get("/studies/{slug}/summary")
def get_summary(call: Caller, slug: Code) -> Summary:
    return service.summarise(call, slug)


@router.get("/studies/{slug}/balance")
def get_group_balance(call: Caller, slug: Code) -> list[BatchBalance]:
    return service.balance(call, slug)
