"""What a station asks of the server: its orders, and a place for what it has done."""

import zlib
from datetime import datetime, timedelta
from uuid import UUID

import numpy as np
from sqlalchemy import exists, select

from app.accounts.models import User
from app.core.call import Actor, Call, StationCall
from app.core.database import JsonObject
from app.core.errors import Conflict, NotFound
from app.fruit import finding, ledger
from app.fruit.events import Kind
from app.fruit.ledger import Draft
from app.fruit.models import Fruit
from app.fruit.state import State
from app.grasps import lifecycle
from app.grasps.models import IS_UNDER_WAY, UNDER_WAY, Grasp
from app.grasps.operating import squeeze_draft
from app.live import news
from app.stations import service as stations
from app.stations.models import Station
from app.studies.access import OpenStudy
from app.studies.models import Study
from app.trials import storage
from app.trials.storage import NewTrial
from app.verdicts import service as verdicts
from devices.station.messages import (
    Attention,
    Claim,
    GraspOrder,
    GraspSettings,
    LiveFrame,
    Progress,
    Recording,
    Specimen,
    Status,
)
from ml.signals import Signal

# Beyond the hold: the order's lifetime, both strokes at the slowest speed, and the upload.
_GRASP_ALLOWANCE = timedelta(seconds=20)
_WAS_AWAY = "The station was offline when this was asked for. Nothing moved."


def heartbeat(call: StationCall, status: Status) -> Attention:
    station = stations.lock(call, call.station_id)
    _void_if_away(call, station, has_restarted=status.is_first)
    stations.report(call, station, status)
    return attention(call)


def attention(call: StationCall) -> Attention:
    now = call.now()
    requested = exists().where(Grasp.station_id == Station.id, IS_UNDER_WAY, Grasp.status == "requested")
    commanded = Station.command.is_not(None) & (Station.command_issued_at > now - lifecycle.ORDER_LIFETIME)
    query = select(Station.stops, requested.where(Grasp.deadline > now) | commanded)
    stops, work = call.db.execute(query.where(Station.id == call.station_id)).one()
    return Attention(stops=stops, work=work)


def claim(call: StationCall) -> Claim:
    requested = select(Grasp.id).where(
        Grasp.station_id == call.station_id, IS_UNDER_WAY, Grasp.status == "requested"
    )
    if grasp_id := call.db.scalar(requested):
        study, fruit, grasp = _lock_grasp(call, grasp_id)
        _void_if_away(call, call.db.get_one(Station, call.station_id))
        if lifecycle.under_way(call, call.station_id) is grasp and grasp.status == "requested":
            return _claim_grasp(call, study, fruit, grasp)
    station = stations.lock(call, call.station_id)
    _void_if_away(call, station)
    command, station.command = station.command, None
    if command and station.command_issued_at:
        left = station.command_issued_at + lifecycle.ORDER_LIFETIME - call.now()
        if left > timedelta():
            return Claim.model_validate(
                {"command": command, "stops": station.stops, "start_within_s": left.total_seconds()}
            )
    return Claim(stops=station.stops, start_within_s=0)


def progress(call: StationCall, grasp_id: UUID, report: Progress) -> None:
    study, fruit, grasp = _lock_grasp(call, grasp_id)
    if report.phase in UNDER_WAY:
        if grasp.status in UNDER_WAY[1 : UNDER_WAY.index(report.phase)]:
            lifecycle.advance(call, grasp, report.phase)
    elif grasp.status in (*UNDER_WAY, "unknown"):
        if not report.moved and fruit and grasp.squeeze_seq == fruit.version:
            void = Draft(Kind.VOIDED, data={"seq": grasp.squeeze_seq})
            summary = f"The gripper did not move for {fruit.code}"
            ledger.append(study, {fruit: [void]}, summary=summary, witnessed=True)
        lifecycle.finish(call, grasp, report.phase, report.detail)


def store_trial(call: StationCall, grasp_id: UUID, recording: Recording) -> None:
    """Takes the trial however late it comes, and dates it by the claim, not by the station's clock."""
    study, fruit, grasp = _lock_grasp(call, grasp_id)
    if grasp.trial_id is not None:
        return
    if grasp.claimed_at is None:
        raise Conflict("That grasp was never claimed.")
    if recording.simulated != study.row.simulated:
        raise Conflict("Simulated and real trials can't be mixed in one study.", field="simulated")
    origin = {"station": call.db.get_one(Station, call.station_id).name, "settings": grasp.settings}
    # What every rig records is kept only if the step names it, so that a live trial is like an uploaded one.
    # A lab adds an instrument of its own to have it recorded, so that one's streams always stay.
    unasked = {*recording.rates_hz, "position"}.difference(_streams_of(study, grasp))
    kept = {name: stream for name, stream in recording.streams.items() if name not in unasked}
    trial = as_trial(
        recording.model_copy(update={"streams": kept or recording.streams}), grasp.claimed_at, origin
    )
    [trial_id] = storage.save(call.db, study.row.id, [trial])
    if fruit:
        link = {"trial": trial_id, "position": grasp.position, "good": not recording.flags}
        captured = Draft(Kind.CAPTURED, grasp.step, link, grasp.claimed_at)
        ledger.append(study, {fruit: [captured]}, summary=f"Stored a trial of {fruit.code}", witnessed=True)
        verdicts.judge_trial(study, trial_id)
    grasp.trial_id = trial_id
    lifecycle.finish(call, grasp, "stored", " ".join(recording.flags.values()) or None)


def relay(call: StationCall, frame: LiveFrame) -> None:
    ours = select(Grasp.study_id).where(Grasp.id == frame.grasp, Grasp.station_id == call.station_id)
    if study_id := call.db.connection().scalar(ours):
        details = frame.model_dump(mode="json") | {"station": call.station_id}
        news.announce(call.db, news.study_topic(study_id), "frame", **details)


def as_trial(recording: Recording, captured_at: datetime, origin: JsonObject) -> NewTrial:
    signals = {
        name: Signal(np.array(stream.values, np.int16), time_s=np.array(stream.time_s))
        for name, stream in recording.streams.items()
    }
    return NewTrial(signals, captured_at, origin | recording.model_dump(exclude={"streams"}))


def specimen_of(study: OpenStudy, state: State, position: int = 1) -> Specimen:
    freezing = [hold.key for hold in study.protocol.holds if hold.temperature_c and hold.temperature_c[1] < 0]
    sizes = {
        name: state.fields[name]
        for name in ("diameter_mm", "mass_g")
        if isinstance(state.fields.get(name), float)
    }
    return Specimen.model_validate(
        {
            "seed": zlib.crc32(f"{study.row.slug}/{state.code}".encode()),
            "frozen_h": sum(map(state.hours_in, freezing)),
            "squeezes": len(state.squeezes),
            "position": position,
            **sizes,
        }
    )


def _streams_of(study: OpenStudy, grasp: Grasp) -> tuple[str, ...]:
    """A step that only the reference object has been through may since have been amended away."""
    steps = (step for version in reversed(study.versions) for step in version.grasps)
    return next(step.streams for step in steps if step.key == grasp.step)


def _void_if_away(call: StationCall, station: Station, *, has_restarted: bool = False) -> None:
    """A station counts as online for some seconds after it falls silent, and orders are taken till then."""
    if has_restarted or not stations.is_online(station, call.now()):
        lifecycle.void_pending(call, station, _WAS_AWAY)


def _claim_grasp(call: StationCall, study: OpenStudy, fruit: Fruit | None, grasp: Grasp) -> Claim:
    now, settings = call.now(), GraspSettings.model_validate(grasp.settings)
    station = call.db.get_one(Station, call.station_id)
    start_within = grasp.deadline - now
    arm_s = Status.model_validate(station.status).arm_s
    grasp.claimed_at, grasp.deadline = (
        now,
        now + timedelta(seconds=settings.hold_s + arm_s) + _GRASP_ALLOWANCE,
    )
    if fruit and grasp.bin:
        specimen = None
        study.log(f"Sent {fruit.code} to the bin “{grasp.bin}”")
    elif fruit:
        specimen = specimen_of(study, ledger.state_of(study, fruit), grasp.position)
        # The squeeze counts from here, whatever comes of it, so no cut can be dated before it.
        squeeze = squeeze_draft(grasp.id, grasp.step, grasp.position, now)
        ledger.append(
            study, {fruit: [squeeze]}, summary=f"Grasped {fruit.code}", reason=grasp.reason, witnessed=True
        )
        grasp.squeeze_seq, fruit.reserved_until = fruit.version, grasp.deadline
    else:
        specimen = Specimen(seed=grasp.id.time_low, reference=True)
        study.log(f"Grasped the reference object at {station.name}")
    lifecycle.advance(call, grasp, "claimed")
    specimen = specimen if study.row.simulated else None
    order = GraspOrder(
        id=grasp.id,
        settings=settings,
        streams=_streams_of(study, grasp),
        specimen=specimen,
        sorting=grasp.sorting,
        bin=grasp.bin,
    )
    return Claim(grasp=order, stops=station.stops, start_within_s=start_within.total_seconds())


def _lock_grasp(call: StationCall, grasp_id: UUID) -> tuple[OpenStudy, Fruit | None, Grasp]:
    """The station acts for the operator, who was let into the study when they asked for the grasp."""
    grasp = call.db.get(Grasp, grasp_id)
    if grasp is None or grasp.station_id != call.station_id:
        raise NotFound("This station has no such grasp.")
    operator = Actor(grasp.user_id, call.db.get_one(User, grasp.user_id).name, frozenset())
    # Like every writer, it takes the study before the fruit, or it could deadlock with an amendment.
    row = call.db.get_one(Study, grasp.study_id, with_for_update={"read": True, "key_share": True})
    study = OpenStudy(Call(call.db, call.now, operator), row)
    fruit = next(iter(finding.lock_where(study, Fruit.id == grasp.fruit_id)), None)
    stations.lock(call, call.station_id)
    call.db.refresh(grasp)
    return study, fruit, grasp
