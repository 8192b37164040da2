"""Gives each request an id, and a line in the log."""

import logging
import secrets
import time

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.core.call import Actor
from app.runtime import logs

log = logging.getLogger(__name__)

# Asked for again and again by machines, and so logged only when they fail.
_POLLED = {
    "/healthz",
    "/static",
    *(
        f"/api/v1/station/{route}"
        for route in ("live", "status", "wait", "claim", "folders", "balance", "grasps/{grasp_id}/progress")
    ),
}


class RequestLog:
    """It names the route, and never the path, query or headers, which may hold a secret."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # The page that shows a refused form again is part of the POST.
        if scope["type"] != "http" or "rejected" in scope.get("state", ()):
            return await self.app(scope, receive, send)
        request_id, started_s, status, fault = secrets.token_hex(6), time.perf_counter(), 500, None
        logs.at_hand.set({"request_id": request_id})

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message.get("headers", ()), (b"x-request-id", request_id.encode())]
            await send(message)

        try:
            await self.app(scope, receive, send_with_id)
        except Exception as error:  # It has been answered, and uvicorn would only log it again.
            fault = error
        route = (
            "/static" if scope["path"].startswith("/static/") else getattr(scope.get("route"), "path", None)
        )
        if fault or status >= 400 or route not in _POLLED:
            facts = {"method": scope["method"], "route": route, "status": status, **_caller(scope)}
            facts["duration_ms"] = logs.ms_since(started_s)
            level, words = (logging.ERROR, "A request failed.") if fault else (logging.INFO, "request")
            log.log(level, words, exc_info=fault, extra={"facts": facts})
        return None


def _caller(scope: Scope) -> dict[str, object]:
    caller = scope.get("state", {}).get("caller")
    address = scope["client"][0] if scope.get("client") else None
    if isinstance(caller, int):
        return {"station_id": caller, "address": address}
    return {"user": caller.name if isinstance(caller, Actor) else None, "address": address}
