"""The routes of `devices.station.messages`. A station's token opens these and no others."""

from functools import partial
from typing import Annotated
from uuid import UUID

from fastapi import Body, Query, Request

from app.folders import receiving
from app.grasps import dispatch
from app.live import news
from app.stations.long_poll import long_poll
from app.web.routing import CallingStation, accepts_up_to, committing, station_router
from app.weighing import service as weighing
from devices.station.messages import (
    LARGEST_FILE_BYTES,
    Attention,
    Claim,
    Connections,
    LiveFrame,
    Progress,
    Receipt,
    Recording,
    SavedFile,
    Status,
    Weighing,
    WeighingDue,
)

router = station_router()


@router.post("/live", status_code=204)
def relay_frame(call: CallingStation, frame: LiveFrame) -> None:
    dispatch.relay(call, frame)


@router.post("/status")
def report_status(call: CallingStation, status: Status) -> Attention:
    return dispatch.heartbeat(call, status)


@router.get("/wait")
async def wait_for_news(request: Request, call: CallingStation, stops: int = -1) -> Attention:
    look = partial(committing(dispatch.attention), call=call)
    topic = news.station_topic(call.station_id)
    return await long_poll(request, topic, look, until=lambda seen: seen.work or seen.stops != stops)


@router.post("/claim")
def claim_order(call: CallingStation) -> Claim:
    return dispatch.claim(call)


@router.post("/grasps/{grasp_id}/progress", status_code=204)
def report_progress(call: CallingStation, grasp_id: UUID, progress: Progress) -> None:
    dispatch.progress(call, grasp_id, progress)


@router.put("/grasps/{grasp_id}/trial", status_code=204)
def store_trial(call: CallingStation, grasp_id: UUID, recording: Recording) -> None:
    dispatch.store_trial(call, grasp_id, recording)


@router.get("/folders")
def list_connections(call: CallingStation) -> Connections:
    return receiving.connections(call)


@router.post("/folders/{connection_id}/files")
@accepts_up_to(LARGEST_FILE_BYTES)
def take_file(
    call: CallingStation,
    connection_id: UUID,
    file: Annotated[SavedFile, Query()],
    data: Annotated[bytes, Body(media_type="application/octet-stream")],
) -> Receipt:
    return receiving.take_file(call, connection_id, file, data)


@router.get("/balance")
async def wait_for_weighing(request: Request, call: CallingStation) -> WeighingDue:
    look = partial(committing(weighing.due), call=call)
    return await long_poll(
        request, weighing.topic(call.station_id), look, until=lambda due: due.number is not None
    )


@router.put("/balance", status_code=204)
def report_weighing(call: CallingStation, report: Weighing) -> None:
    weighing.report(call, report)
