from fastapi import Request

from app.core.database import JsonObject
from app.reference.document import document_of
from app.web.routing import Caller, api_router

router = api_router("reference")


@router.get("/openapi.json")
def get_openapi_document(request: Request, call: Caller) -> JsonObject:
    return document_of(request.app)
