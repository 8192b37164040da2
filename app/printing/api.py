from typing import Annotated

from fastapi import Query, Response

from app.core.text import Code
from app.printing import download, service
from app.printing.schemas import LabelOrder, TrayMap, TrayMapOrder, Worksheet, WorksheetOrder
from app.web.downloads import FILE
from app.web.routing import Caller, api_router

router = api_router("printing")


@router.get("/studies/{slug}/print/labels", **FILE)
def download_labels(call: Caller, slug: Code, order: Annotated[LabelOrder, Query()]) -> Response:
    return download.labels_response(call, slug, order)


@router.get("/studies/{slug}/print/tray-maps")
def list_tray_maps(call: Caller, slug: Code, order: Annotated[TrayMapOrder, Query()]) -> list[TrayMap]:
    return service.tray_maps(call, slug, order)


@router.get("/studies/{slug}/print/worksheet")
def get_worksheet(call: Caller, slug: Code, order: Annotated[WorksheetOrder, Query()]) -> Worksheet:
    return service.worksheet(call, slug, order)
