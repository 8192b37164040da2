from fastapi import Request, Response

from app.core.text import Code
from app.labelling.agreement import agreement
from app.studies.access import open_study
from app.summary import service
from app.web.rendering import render
from app.web.routing import Caller, page_router

router = page_router()


@router.get("/studies/{slug}/summary")
def summary_page(request: Request, call: Caller, slug: Code) -> Response:
    summary, readers = service.summarise(call, slug), agreement(call, slug)
    return render(
        request, "summary/summary.html", study=open_study(call, slug), summary=summary, agreement=readers
    )
