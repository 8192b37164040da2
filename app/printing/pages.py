from fastapi import Request, Response

from app.core.text import Code
from app.fruit import listing
from app.printing import download, service
from app.printing.schemas import LabelOrder, PrintFilter, TrayMapOrder, WorksheetOrder
from app.printing.stocks import STOCKS
from app.studies.access import open_study
from app.web.forms import Form, from_query
from app.web.rendering import render
from app.web.routing import Caller, page_router

router = page_router()


@router.get("/studies/{slug}/print")
def print_page(request: Request, call: Caller, slug: Code) -> Response:
    study, wanted = open_study(call, slug), from_query(request, PrintFilter)
    return render(
        request,
        "printing/choose.html",
        study=study,
        filters=wanted.model_dump(exclude_defaults=True),
        count=listing.count_fruit(study, wanted, up_to=min(wanted.limit, service.MOST_FRUIT + 1)),
        most=service.MOST_FRUIT,
        stocks=[(key, stock.description) for key, stock in STOCKS.items()],
        steps=[(step.key, step.label) for step in study.protocol.steps if step.kind != "capture"],
    )


@router.post("/studies/{slug}/print/labels")
def download_labels(call: Caller, form: Form, slug: Code) -> Response:
    return download.labels_response(call, slug, form.parse(LabelOrder))


@router.get("/studies/{slug}/print/tray-maps")
def tray_maps_page(request: Request, call: Caller, slug: Code) -> Response:
    maps = service.tray_maps(call, slug, from_query(request, TrayMapOrder))
    return render(request, "printing/tray_maps.html", study=open_study(call, slug), maps=maps)


@router.get("/studies/{slug}/print/worksheet")
def worksheet_page(request: Request, call: Caller, slug: Code) -> Response:
    sheet = service.worksheet(call, slug, from_query(request, WorksheetOrder))
    return render(request, "printing/worksheet.html", study=open_study(call, slug), sheet=sheet)
