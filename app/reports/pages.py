from fastapi import Request, Response

from app.reports import api
from app.reports.api import RunIds
from app.reports.comparing import compare
from app.training.service import open_run
from app.web.rendering import render
from app.web.routing import Caller, page_router

router = page_router()
router.get("/runs/{run_id}/exhibits/{name}")(api.download_exhibit)
router.get("/runs/{run_id}/report")(api.download_report)


@router.get("/comparison")
def comparison_page(request: Request, call: Caller, run: RunIds) -> Response:
    return render(
        request, "reports/comparison.html", study=open_run(call, run[0])[0], table=compare(call, run)
    )
