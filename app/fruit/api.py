from typing import Annotated

from fastapi import Body, Query

from app.core.schema import Page
from app.core.text import Code, Id
from app.fruit import finding, listing, registering, steps, timeline, trays
from app.fruit.board import Board, board
from app.fruit.models import Fruit
from app.fruit.schemas import (
    MOST_FRUIT_PER_ACTION,
    Assignment,
    Done,
    EventView,
    Found,
    FruitFilter,
    FruitView,
    Move,
    NewFruit,
    NewRecord,
    Numbering,
    Placement,
    Remark,
    TrayFilter,
    TrayView,
)
from app.studies.access import open_owner, open_study
from app.web.routing import Caller, api_router

router = api_router("fruit")


@router.post("/studies/{slug}/fruit", status_code=201)
def register_fruit(call: Caller, slug: Code, new: NewFruit) -> FruitView:
    return registering.register(call, slug, new)


@router.get("/studies/{slug}/fruit")
def list_fruit(call: Caller, slug: Code, wanted: Annotated[FruitFilter, Query()]) -> Page[FruitView]:
    return listing.list_fruit(call, slug, wanted)


@router.post("/studies/{slug}/fruit/bulk", status_code=201)
def register_many_fruit(
    call: Caller,
    slug: Code,
    fruit: Annotated[list[NewFruit], Body(min_length=1, max_length=MOST_FRUIT_PER_ACTION)],
) -> Done:
    return registering.register_many(call, slug, fruit)


@router.get("/studies/{slug}/fruit/{code:path}")
def get_fruit(call: Caller, slug: Code, code: Code) -> FruitView:
    study = open_study(call, slug, even_blind=True)
    return listing.view_of(study, finding.by_code_or_raise(study, code))


@router.get("/fruit")
def find_fruit(call: Caller, code: Code) -> list[Found]:
    """The fruit with this code in each of your studies."""
    matches = finding.in_any_study(call, code, preferring=None)
    return [Found(study=study.slug, id=fruit.id, code=fruit.code) for study, fruit in matches]


@router.get("/fruit/{fruit_id}")
def get_fruit_by_id(call: Caller, fruit_id: Id) -> FruitView:
    return listing.view_of(*open_owner(call, Fruit, fruit_id, even_blind=True))


@router.get("/fruit/{fruit_id}/events")
def list_events(call: Caller, fruit_id: Id) -> list[EventView]:
    return timeline.timeline(*open_owner(call, Fruit, fruit_id))


@router.get("/studies/{slug}/board")
def get_board(call: Caller, slug: Code) -> Board:
    return board(call, slug)


@router.post("/studies/{slug}/assignments", status_code=201)
def assign_fruit(call: Caller, slug: Code, assignment: Assignment) -> Done:
    return steps.assign(call, slug, assignment)


@router.post("/studies/{slug}/moves", status_code=201)
def move_fruit(call: Caller, slug: Code, move: Move) -> Done:
    return steps.move(call, slug, move)


@router.post("/studies/{slug}/records", status_code=201)
def record_step(call: Caller, slug: Code, new: NewRecord) -> Done:
    return steps.record(call, slug, new)


@router.post("/studies/{slug}/numbering", status_code=201)
def number_next_fruit(call: Caller, slug: Code, wanted: Numbering) -> Done:
    return registering.number_next(call, slug, wanted)


@router.post("/studies/{slug}/placements", status_code=201)
def place_fruit(call: Caller, slug: Code, placement: Placement) -> Done:
    return trays.place(call, slug, placement)


@router.get("/studies/{slug}/trays")
def list_trays(call: Caller, slug: Code, wanted: Annotated[TrayFilter, Query()]) -> Page[TrayView]:
    """Those with fruit that are still under way, by name."""
    return trays.list_trays(call, slug, wanted)


@router.post("/studies/{slug}/withdrawals", status_code=201)
def withdraw_fruit(call: Caller, slug: Code, remark: Remark) -> Done:
    return steps.withdraw(call, slug, remark)


@router.post("/studies/{slug}/notes", status_code=201)
def add_note(call: Caller, slug: Code, remark: Remark) -> Done:
    return steps.note(call, slug, remark)
