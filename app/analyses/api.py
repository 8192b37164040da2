from app.analyses import service
from app.analyses.service import AnalysisView, NewAnalysis
from app.core.text import Id
from app.training.service import open_run
from app.web.routing import Caller, api_router

router = api_router("training")


@router.post("/runs/{run_id}/analyses", status_code=202)
def request_analysis(call: Caller, run_id: Id, new: NewAnalysis) -> AnalysisView:
    return AnalysisView.model_validate(service.request(call, run_id, new))


@router.get("/runs/{run_id}/analyses")
def list_analyses(call: Caller, run_id: Id) -> list[AnalysisView]:
    return [AnalysisView.model_validate(one) for one in service.of_run(*open_run(call, run_id))]
