from collections import defaultdict

from fastapi import Request, Response

from app.reference import api, curl
from app.reference.document import ERRORS, document_of
from app.reference.examples import shape_name
from app.web.rendering import render
from app.web.routing import Caller, page_router

router = page_router()
router.get("/api-reference/openapi.json")(api.get_openapi_document)
_FIRST = ["studies", "fruit", "trials", "datasets", "training"]


@router.get("/api-reference")
def reference_page(request: Request, call: Caller) -> Response:
    document, origin = document_of(request.app), str(request.base_url).rstrip("/")
    shapes = document["components"]["schemas"]
    topics: dict[str, list[object]] = defaultdict(list, {tag: [] for tag in _FIRST})
    for path, methods in document["paths"].items():
        for method, one in methods.items():
            topics[one["tags"][0]].append(
                (method, path, one, curl.command(origin, method, path, one, shapes))
            )
    return render(
        request,
        "reference/reference.html",
        topics=topics,
        shapes=shapes,
        shape_name=shape_name,
        errors=ERRORS,
    )
