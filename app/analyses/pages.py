from fastapi import Request, Response

from app.analyses import service
from app.analyses.service import NewAnalysis
from app.core.text import Id
from app.web.forms import Form, local_path
from app.web.rendering import redirect
from app.web.routing import Caller, page_router

router = page_router()


@router.post("/runs/{run_id}/analyses")
def request_analysis(request: Request, call: Caller, form: Form, run_id: Id) -> Response:
    analysis = service.request(call, run_id, form.parse(NewAnalysis))
    return redirect(request, f"{local_path(form.text('_page'))}#{analysis.kind}")
