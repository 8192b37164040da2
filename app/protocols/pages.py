from fastapi import Request, Response

from app.core.text import Code
from app.studies.access import open_study
from app.web.rendering import render
from app.web.routing import Caller, page_router

router = page_router()


@router.get("/studies/{slug}/protocol")
def protocol_page(request: Request, call: Caller, slug: Code) -> Response:
    return render(request, "protocols/protocol.html", study=open_study(call, slug, even_blind=True))
