"""What an operator asks of a station."""

from datetime import datetime
from uuid import UUID

from sqlalchemy import ColumnElement, exists, false, or_, select

from app.core.call import Call, Role
from app.core.errors import Conflict, Refusal
from app.core.schema import Page
from app.fruit import finding, ledger
from app.fruit.events import Kind
from app.fruit.ledger import Draft
from app.fruit.models import Fruit
from app.fruit.state import State
from app.grasps import lifecycle
from app.grasps.models import UNDER_WAY, Grasp
from app.grasps.schemas import GraspFilter, GraspRequest, GraspView
from app.live import news
from app.protocols.schema import Capture, step_or_raise
from app.stations import service as stations
from app.stations.models import Station
from app.stations.schemas import StationView
from app.studies.access import OpenStudy, open_owner, open_study
from devices.station.health import describe_lack
from devices.station.messages import Command


def request_grasp(call: Call, slug: str, request: GraspRequest) -> GraspView:
    study = open_study(call, slug, Role.OPERATOR)
    if request.reference == bool(request.fruit):
        raise Refusal("Name the fruit in the gripper, or else ask for a reference grasp.", field="fruit")
    fruit = finding.lock_codes(study, [request.fruit])[0] if request.fruit else None
    fruit_id, code = (fruit.id, fruit.code) if fruit else (None, None)
    station = stations.lock(call, request.station)
    if known := call.db.get(Grasp, request.id):
        if (known.study_id, known.fruit_id, known.station_id) != (study.row.id, fruit_id, station.id):
            raise Conflict("That id belongs to another grasp. Reload the page, or make a new id.", field="id")
        return _view_of(known, code)
    step, position = _capture_for(study, fruit, request)
    if fruit:
        ledger.check(study, {fruit: [squeeze_draft(request.id, step.key, position)]}, request.reason)
    now = call.now()
    lifecycle.require_fresh(station, request.issued_at, now)
    require_ready(study, station, now)
    if lack := describe_lack(step.streams, stations.view_of(station, now).streams):
        raise Conflict(f"{station.name} {lack}", field="station")
    # The grasp that got ahead may be over by now, and a hand may be changing the fruit.
    if call.db.scalar(
        select(exists().where(Grasp.station_id == station.id, Grasp.requested_at > request.issued_at))
    ):
        raise lifecycle.overtaken()
    assert step.grasp
    deadline = min(request.issued_at, now) + lifecycle.ORDER_LIFETIME
    if fruit:
        fruit.reserved_until = deadline
    grasp = Grasp(
        id=request.id,
        study_id=study.row.id,
        station_id=station.id,
        fruit_id=fruit_id,
        user_id=call.actor.id,
        step=step.key,
        position=position,
        settings=step.grasp.model_dump(),
        reason=request.reason or None,
        requested_at=now,
        deadline=deadline,
    )
    call.db.add(grasp)
    lifecycle.advance(call, grasp, "requested")
    _wake(call, station)
    return _view_of(grasp, code)


def stop(call: Call, station_id: int) -> StationView:
    """Halts the gripper and voids whatever is pending or still on its way. It is never refused."""
    call.actor.must_hold(Role.OPERATOR)
    station = stations.lock(call, station_id)
    station.stops += 1
    station.stopped_at = call.now()
    lifecycle.void_pending(call, station, f"{call.actor.name} pressed Stop before it began.")
    _wake(call, station)
    return stations.view_of(station, station.stopped_at)


def command(call: Call, station_id: int, command: Command, issued_at: datetime) -> None:
    # A token for one study can close the gripper, so it must be able to open it.
    (call.actor.must_hold if command == "release" else call.actor.must_be)(Role.OPERATOR)
    station = stations.lock(call, station_id)
    now = call.now()
    lifecycle.require_fresh(station, issued_at, now)
    if not stations.require_online(station, now).has_gripper:
        raise Conflict(f"{station.name} has no gripper.", field="station")
    if station.command_issued_at == issued_at:
        return  # The same order, sent twice.
    if command == "activate" and lifecycle.under_way(call, station.id):
        raise Conflict("A grasp is under way. Press Stop first.", field="station")
    lifecycle.void_pending(call, station, f"{call.actor.name} pressed Release before it began.")
    station.command, station.command_issued_at = command, issued_at
    _wake(call, station)


def get_grasp(call: Call, grasp_id: UUID) -> GraspView:
    _, grasp = open_owner(call, Grasp, grasp_id)
    return _settled_view(call, grasp, call.db.scalar(select(Fruit.code).where(Fruit.id == grasp.fruit_id)))


def list_grasps(call: Call, slug: str, wanted: GraspFilter) -> Page[GraspView]:
    study = open_study(call, slug)
    query = select(Grasp, Fruit.code).outerjoin(Fruit).where(Grasp.study_id == study.row.id)
    query = query.where(*wanted.matching(station=Grasp.station_id, status=Grasp.status))
    if wanted.fruit:
        query = query.where(Fruit.study_id == study.row.id, finding.has_any_code([wanted.fruit]))
    rows, following = wanted.fetch(call.db, query, Grasp.requested_at, Grasp.id)
    return Page(items=[_settled_view(call, row.Grasp, row.code) for row in rows], next=following)


def waiting_fruit(study: OpenStudy, limit: int = 6) -> list[Fruit]:
    """In the grasp order, where there is one."""
    ready = select(Fruit).where(
        Fruit.study_id == study.row.id,
        or_(false(), *(_waits_for(study, step) for step in study.protocol.grasps)),
        Fruit.stage.in_([*study.protocol.order, "registered"]),
        Fruit.due_at.is_(None) | (Fruit.due_at <= study.call.now()),
        Fruit.reserved_until.is_(None) | (Fruit.reserved_until <= study.call.now()),
    )
    in_line = ready.where(Fruit.grasp_order.is_not(None)).order_by(Fruit.grasp_order, Fruit.id)
    found = list(study.call.db.scalars(in_line.limit(limit)))
    others = ready.where(Fruit.grasp_order.is_(None)).order_by(Fruit.id)
    return [*found, *study.call.db.scalars(others.limit(limit - len(found)))]


def _waits_for(study: OpenStudy, step: Capture) -> ColumnElement[bool]:
    """Files of the steps beside it may come later, and the grasp need not wait for them."""
    is_next = Fruit.next_step == step.key
    if step.only_for or step.key not in study.protocol.alongside:
        return is_next
    whole = [{"step": step.key, "position": at, "good": True} for at in range(1, step.positions + 1)]
    return Fruit.next_step.in_(study.protocol.alongside[step.key]) & ~Fruit.trials.contains(whole)


def awaited_grasp(study: OpenStudy, state: State) -> Capture:
    grasps = study.protocol.grasps
    return next(
        (step for step in grasps if step.applies_to(state.group) and not state.has_done(step)), grasps[-1]
    )


def squeeze_draft(grasp_id: UUID, step: str, position: int, at: datetime | None = None) -> Draft:
    return Draft(Kind.SQUEEZED, step, {"grasp": str(grasp_id), "position": position}, at)


def _capture_for(study: OpenStudy, fruit: Fruit | None, request: GraspRequest) -> tuple[Capture, int]:
    if not (grasps := study.protocol.grasps):
        raise Refusal("This study's protocol has no grasp.", field="step")
    state = ledger.state_of(study, fruit) if fruit else State()
    step = step_or_raise(grasps, request.step or awaited_grasp(study, state).key)
    position = request.position or next(iter(state.missing_positions(step)), 1)
    if position > step.positions:
        raise Refusal(f"{step.label} has only {step.positions} positions.", field="position")
    return step, position


def require_ready(study: OpenStudy, station: Station, now: datetime) -> None:
    view = stations.require_online(station, now)
    stations.require_like_study(station, study.row, is_simulated=view.simulated)
    pending = (
        station.command
        and station.command_issued_at
        and now - station.command_issued_at < lifecycle.ORDER_LIFETIME
    )
    if lifecycle.under_way(study.call, station.id) or pending:
        raise Conflict(f"{station.name} is busy. Wait until it has finished.", field="station")
    if view.problem:
        raise Conflict(view.problem, field="station")


def _wake(call: Call, station: Station) -> None:
    news.announce(call.db, news.station_topic(station.id), "order")


def _settled_view(call: Call, grasp: Grasp, code: str | None) -> GraspView:
    # A dead station sends nothing that would end its grasp, so looking at it does.
    if grasp.status in UNDER_WAY and grasp.deadline <= call.now():
        stations.lock(call, grasp.station_id)
        lifecycle.under_way(call, grasp.station_id)
    return _view_of(grasp, code)


def _view_of(grasp: Grasp, code: str | None) -> GraspView:
    return GraspView(
        fruit=code, **{name: getattr(grasp, name) for name in GraspView.model_fields.keys() - {"fruit"}}
    )
