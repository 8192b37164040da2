from typing import Annotated

from fastapi import Query, Request, Response

from app.core.text import Code
from app.eln.crate import Terms, pack
from app.web.downloads import FILE, spooled
from app.web.routing import Caller, api_router

router = api_router("studies")


@router.get("/studies/{slug}/eln", **FILE)
def export_study(request: Request, call: Caller, slug: Code, terms: Annotated[Terms, Query()]) -> Response:
    """The whole study as an `.eln` archive, for eLabFTW and SampleDB."""
    study, file = pack(call, slug, terms, str(request.base_url))
    return spooled(study, "", "eln", file)
