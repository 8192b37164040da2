from typing import Annotated

from fastapi import Query

from app.analyses import service
from app.analyses.service import AnalysisFilter, AnalysisView, NewAnalysis
from app.core.schema import Page
from app.core.text import Id
from app.web.routing import Caller, api_router

router = api_router("training")


@router.post("/runs/{run_id}/analyses", status_code=202)
def request_analysis(call: Caller, run_id: Id, new: NewAnalysis) -> AnalysisView:
    return AnalysisView.model_validate(service.request(call, run_id, new))


@router.get("/runs/{run_id}/analyses")
def list_analyses(call: Caller, run_id: Id, wanted: Annotated[AnalysisFilter, Query()]) -> Page[AnalysisView]:
    """Oldest first."""
    return service.list_analyses(call, run_id, wanted)
