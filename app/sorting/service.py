from datetime import datetime
from uuid import UUID, uuid4

from sqlalchemy import select, update

from app.core.call import Call, Role, Work
from app.core.errors import Conflict
from app.core.schema import Input, Output
from app.core.text import Id, some_of
from app.fruit import ledger
from app.fruit.events import Kind
from app.fruit.ledger import Draft
from app.fruit.listing import SORTED_BATCH
from app.fruit.models import Fruit
from app.fruit.numbering import next_names
from app.grasps import lifecycle, operating
from app.grasps.models import UNDER_WAY, Grasp
from app.grasps.schemas import GraspRequest, GraspView
from app.live import news
from app.sorting.models import Arming
from app.stations import service as stations
from app.stations.models import Station
from app.stations.schemas import IssuedAt
from app.studies.access import OpenStudy, open_study
from app.training.models import Fit
from app.verdicts.models import ModelInService, Prediction
from app.verdicts.schemas import Verdict
from devices.station.messages import Status

UNSURE = "unsure"


class Switch(Input):
    station: Id
    armed: bool
    issued_at: IssuedAt


class SortRequest(Input):
    id: UUID
    station: Id
    issued_at: IssuedAt


class SortingView(Output):
    armed: bool
    disarmed_because: str | None


def switch(call: Call, slug: str, wanted: Switch) -> SortingView:
    study = open_study(call, slug, Role.OPERATOR)
    station, now = stations.lock(call, wanted.station), call.now()
    if wanted.armed:
        lifecycle.require_fresh(station, wanted.issued_at, now)
        if (last := call.db.get(Arming, station.id)) and last.ended and last.at > wanted.issued_at:
            raise lifecycle.overtaken()
        operating.require_ready(study, station, now)
        _require_a_bin_for_each_verdict(study, station)
    else:
        grasp = lifecycle.under_way(call, station.id)
        if grasp and grasp.status == "requested" and (grasp.sorting or grasp.bin):
            lifecycle.finish(call, grasp, "cancelled", f"{call.actor.name} disarmed sorting before it began.")
    ended = None if wanted.armed else f"{call.actor.name} disarmed it."
    call.db.merge(Arming(station_id=station.id, study_id=study.row.id, at=now, ended=ended))
    study.log(f"{'Armed' if wanted.armed else 'Disarmed'} sorting at {station.name}")
    return state(call, study.row.id, station.id)


def state(work: Work, study_id: int, station_id: int) -> SortingView:
    arming = work.db.get(Arming, station_id)
    if arming is None or arming.study_id != study_id:
        return SortingView(armed=False, disarmed_because=None)
    station, armed_at = work.db.get_one(Station, station_id), arming.at
    cause = arming.ended or _fault_since(work, study_id, station, armed_at)
    if cause and not arming.ended:
        # Kept, since a late report from the station wipes out the trace of its silence.
        stations.lock(work, station_id)
        work.db.execute(update(Arming).filter_by(station_id=station_id, at=armed_at).values(ended=cause))
    return SortingView(armed=cause is None, disarmed_because=cause)


def sort_next(call: Call, slug: str, request: SortRequest) -> GraspView:
    """One press is one fruit: nothing tells the station that a hand has left the gripper."""
    study = open_study(call, slug, Role.OPERATOR)
    stations.lock(call, request.station)
    if call.db.get(Grasp, request.id):
        return operating.get_grasp(call, request.id)
    if not (now := state(call, study.row.id, request.station)).armed:
        raise Conflict(f"Sorting is not armed. {now.disarmed_because or ''}".strip(), field="station")
    [code] = next_names(study, Fruit.code, "S", 1, digits=4)
    registration = Draft(Kind.REGISTERED, data={"code": code, "fields": {}, "attributes": {}})
    plan = [registration, Draft(Kind.ASSIGNED, data={"batch": SORTED_BATCH})]
    ledger.create(study, [plan], summary=f"Numbered {code} for sorting")
    grasp = GraspRequest(**dict(request), fruit=code, reason="It came to be sorted.")
    view = operating.request_grasp(call, slug, grasp)
    call.db.get_one(Grasp, view.id).sorting = True
    return view


def follow_verdict(work: Work, prediction: Prediction, verdict: Verdict) -> None:
    """Orders a sorted fruit into its bin, as the end of what the operator's press began."""
    grasp = work.db.scalar(select(Grasp).filter_by(trial_id=prediction.trial_id, sorting=True))
    if grasp is None:
        return
    station, now = stations.lock(work, grasp.station_id), work.now()
    arming = work.db.get_one(Arming, station.id)
    if arming.at > grasp.requested_at or not state(work, grasp.study_id, station.id).armed:
        return
    overtaken = select(Grasp.id).where(
        Grasp.station_id == station.id, Grasp.requested_at > grasp.requested_at
    )
    if verdict.error:
        arming.ended = f"The model gave no verdict. {verdict.error}"
    elif not Status.model_validate(station.status).bins:
        return
    elif now - prediction.asked_at >= lifecycle.ORDER_LIFETIME or work.db.scalar(overtaken):
        arming.ended = "The verdict came too late for the arm to act on it."
    else:
        same = ("study_id", "station_id", "fruit_id", "user_id", "step", "position", "settings")
        order = Grasp(
            id=uuid4(), bin=verdict.label or UNSURE, **{name: getattr(grasp, name) for name in same}
        )
        order.requested_at, order.deadline = now, prediction.asked_at + lifecycle.ORDER_LIFETIME
        work.db.add(order)
        lifecycle.advance(work, order, "requested")
        news.announce(work.db, news.station_topic(station.id), "order")


def _fault_since(work: Work, study_id: int, station: Station, armed_at: datetime) -> str | None:
    since = work.db.scalar(select(ModelInService.since).filter_by(study_id=study_id))
    for moment, cause in (
        (station.stopped_at, "Stop was pressed."),
        (station.command_issued_at, "Release or Activate was pressed."),
        (station.troubled_at, "The station reported a fault, or was away."),
        (since or work.now(), "The model in service was changed."),
    ):
        if moment and moment > armed_at:
            return cause
    if not stations.is_online(station, work.now()):
        return "The station is offline."
    # A detail is a failed check, or the cause of an ending other than the one asked for.
    troubled = Grasp.detail.is_not(None) | Grasp.status.in_(("failed", "cancelled", "unknown"))
    grasps = select(Grasp).where(Grasp.station_id == station.id, Grasp.requested_at >= armed_at)
    if grasp := work.db.scalar(grasps.where(troubled)):
        return grasp.detail or "A grasp failed."
    # By then someone may be reaching in, even if the trial has come after all.
    silent = Grasp.status.in_(UNDER_WAY) & (Grasp.deadline <= work.now())
    overdue = silent | (Grasp.deadline <= Prediction.asked_at)
    late = grasps.outerjoin(Prediction, Prediction.trial_id == Grasp.trial_id).where(overdue)
    return "A grasp did not end in time." if work.db.scalar(late) else None


def _require_a_bin_for_each_verdict(study: OpenStudy, station: Station) -> None:
    query = select(Fit.scores).join(ModelInService).where(ModelInService.study_id == study.row.id)
    if (scores := study.call.db.scalar(query)) is None:
        raise Conflict("No model is in service on this study. A researcher can put one in, from its run.")
    if bins := Status.model_validate(station.status).bins:
        if not scores["classes"]:
            raise Conflict("The model estimates a number, and the arm's bins are for classes.")
        if missing := [name for name in (*scores["classes"], UNSURE) if name not in bins]:
            raise Conflict(f"The arm has no bin called {some_of(missing)}. Teach it in the station's file.")
