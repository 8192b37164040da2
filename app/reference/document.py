"""Completes FastAPI's OpenAPI document with what the edge does for every call."""

from functools import cache

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi

from app.core.database import JsonObject
from app.reference import examples
from app.reference.examples import example_of
from app.resending.service import HEADER, KEY_PATTERN, LIFETIME
from app.web.failures import Error
from app.web.routing import ApiRoute

JSON = "application/json"
_SHAPE = "#/components/schemas/{model}"
ERRORS = {
    "400": "The request can't be parsed.",
    "401": "There is no valid token.",
    "403": "A missing role, a token's scope, or blinding.",
    "404": "It does not exist, or is in a study that is closed to you.",
    "409": "It is taken, stale or busy.",
    "413": "The request is over a limit.",
    "422": "Bad input, or an impossible step.",
    "503": "The database or the predictor is away.",
    "507": "A disk of the server is full.",
}
_KEY = {
    "name": HEADER,
    "in": "header",
    "description": f"The same key and request gives the first reply again, for {LIFETIME.days} days.",
    "schema": {"type": "string", "pattern": f"^{KEY_PATTERN}$"},
}


@cache
def document_of(app: FastAPI) -> JsonObject:
    document = get_openapi(title=app.title, version=app.version, routes=app.routes)
    components = document["components"]
    shapes, error = components["schemas"], Error.model_json_schema(ref_template=_SHAPE)
    del shapes["HTTPValidationError"], shapes["ValidationError"]
    shapes |= error.pop("$defs") | {"Error": error}
    content = {JSON: {"schema": {"$ref": _SHAPE.format(model="Error")}}}
    components["responses"] = {
        f"Error{status}": {"description": meaning, "content": content} for status, meaning in ERRORS.items()
    }
    # The HTTP server itself refuses what it can't parse, such as an address of over 64 KiB.
    components["responses"]["Error400"]["content"] = content | {"text/plain": {}}
    components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    document["security"] = [{"token": []}]
    for route in app.routes:
        if isinstance(route, ApiRoute):
            [method] = list(route.methods or [])
            call = document["paths"][route.path_format][method.lower()]
            call["summary"] = call["summary"].capitalize()
            call["responses"] |= {
                status: {"$ref": f"#/components/responses/Error{status}"} for status in ERRORS
            }
            call["parameters"] = call.get("parameters", []) + [_KEY] * route.writes
            _add_examples(call, shapes)
    return document


def _add_examples(call: JsonObject, shapes: JsonObject) -> None:
    given = examples.PARAMETERS.get(call["operationId"], {})
    for parameter in call["parameters"]:
        name = parameter["name"]
        if name in given or parameter.get("required"):
            parameter["example"] = given.get(name) or example_of(parameter["schema"], shapes, name)
    for body in call.get("requestBody", {}).get("content", {}).values():
        body["example"] = example_of(body["schema"], shapes, given=examples.BODIES.get(call["operationId"]))
