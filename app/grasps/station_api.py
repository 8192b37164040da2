"""The routes of `devices.station.messages`. A station's token opens these and no others."""

import asyncio
from uuid import UUID

from fastapi import Request
from starlette.concurrency import run_in_threadpool

from app.grasps import dispatch
from app.live import news
from app.web.lab import lab_of
from app.web.routing import CallingStation, committing, station_router
from devices.station.messages import LONG_POLL_S, Attention, Claim, LiveFrame, Progress, Recording, Status

router = station_router()


@router.post("/live", status_code=204)
def relay_frame(call: CallingStation, frame: LiveFrame) -> None:
    dispatch.relay(call, frame)


@router.post("/status")
def report_status(call: CallingStation, status: Status) -> Attention:
    return dispatch.heartbeat(call, status)


@router.get("/wait")
async def wait_for_news(request: Request, call: CallingStation, stops: int = -1) -> Attention:
    """Holds neither a thread nor a database connection while it waits."""
    look = committing(dispatch.attention)
    with lab_of(request).hub.subscribe(news.station_topic(call.station_id)) as queue:
        attention = await run_in_threadpool(look, call=call)
        if attention.work or attention.stops != stops:
            return attention
        # It also ends when the station hangs up, or it would hold up the server's exit.
        await request.body()
        waits = [asyncio.ensure_future(event) for event in (queue.get(), request.receive())]
        await asyncio.wait(waits, timeout=LONG_POLL_S, return_when=asyncio.FIRST_COMPLETED)
        for wait in waits:
            wait.cancel()
    return await run_in_threadpool(look, call=call)


@router.post("/claim")
def claim_order(call: CallingStation) -> Claim:
    return dispatch.claim(call)


@router.post("/grasps/{grasp_id}/progress", status_code=204)
def report_progress(call: CallingStation, grasp_id: UUID, progress: Progress) -> None:
    dispatch.progress(call, grasp_id, progress)


@router.put("/grasps/{grasp_id}/trial", status_code=204)
def store_trial(call: CallingStation, grasp_id: UUID, recording: Recording) -> None:
    dispatch.store_trial(call, grasp_id, recording)
