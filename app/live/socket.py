"""A study's news, to its open pages."""

import asyncio
from contextlib import suppress
from urllib.parse import urlsplit

from fastapi import APIRouter, WebSocket, WebSocketDisconnect, WebSocketException, status
from starlette.concurrency import run_in_threadpool

from app.core.call import Call
from app.core.database import DATABASE_OUTAGES
from app.core.errors import Refusal
from app.core.text import Code
from app.live import news
from app.live.hub import MISSED
from app.studies.access import open_study
from app.web import identity
from app.web.lab import lab_of

router = APIRouter()
_RECHECK_S = 15


@router.websocket("/studies/{slug}/live")
async def study_news(socket: WebSocket, slug: Code) -> None:
    # The same-origin policy does not cover WebSockets.
    if urlsplit(socket.headers.get("origin", "")).netloc != socket.headers.get("host"):
        raise WebSocketException(status.WS_1008_POLICY_VIOLATION)
    study_id = await run_in_threadpool(_admit, socket, slug)
    with lab_of(socket).hub.subscribe(news.study_topic(study_id), news.STATIONS) as queue:
        await socket.accept()
        forwarding = asyncio.create_task(_forward(queue, socket))
        try:
            while not await _closes_soon(socket):
                # Signing out, leaving the study or going blind ends the news too.
                await run_in_threadpool(_admit, socket, slug)
        finally:
            forwarding.cancel()


def _admit(socket: WebSocket, slug: str) -> int:
    try:
        with lab_of(socket).transaction() as work:
            return open_study(Call(work.db, work.now, identity.session_user(work, socket)), slug).row.id
    except Refusal as refusal:
        raise WebSocketException(status.WS_1008_POLICY_VIOLATION) from refusal
    except DATABASE_OUTAGES as outage:
        raise WebSocketException(status.WS_1013_TRY_AGAIN_LATER) from outage


async def _forward(queue: asyncio.Queue[str], socket: WebSocket) -> None:
    with suppress(WebSocketDisconnect):
        while (message := await queue.get()) != MISSED:
            await socket.send_text(message)
        # The page connects again, and then fetches all that is live.
        await socket.close(status.WS_1012_SERVICE_RESTART)


async def _closes_soon(socket: WebSocket) -> bool:
    with suppress(TimeoutError):
        async with asyncio.timeout(_RECHECK_S):
            while (await socket.receive())["type"] != "websocket.disconnect":
                pass
            return True
    return False
