from fastapi import Request, Response

from app.core.text import Code
from app.verdicts import service
from app.verdicts.schemas import Service
from app.web.forms import Form, local_path
from app.web.rendering import redirect
from app.web.routing import Caller, page_router

router = page_router()


@router.post("/studies/{slug}/model")
def put_in_service(request: Request, call: Caller, form: Form, slug: Code) -> Response:
    sure_from = {"sure_from": typed.replace(",", ".")} if (typed := form.text("sure_from")) else {}
    serving = service.put_in_service(call, slug, form.parse(Service, **sure_from))
    return redirect(
        request, local_path(form.text("_page")), f"Each new grasp now gets a verdict from {serving.model}."
    )


@router.post("/studies/{slug}/model/remove")
def take_out_of_service(request: Request, call: Caller, form: Form, slug: Code) -> Response:
    service.take_out_of_service(call, slug)
    return redirect(request, local_path(form.text("_page")), "Grasps no longer get a verdict.")
