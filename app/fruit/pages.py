from typing import TypeVar

from fastapi import Request, Response

from app.core.call import Call, Role
from app.core.errors import TooLarge
from app.core.text import Code, Id
from app.fruit import finding, listing, registering, steps, timeline, trays
from app.fruit.models import Fruit
from app.fruit.replies import back
from app.fruit.schemas import (
    MOST_FRUIT_PER_ACTION,
    Assignment,
    FruitFilter,
    Move,
    NewFruit,
    Numbering,
    Placement,
    Remark,
    Selection,
)
from app.studies.access import open_owner, open_study
from app.training.outputs import runs_with
from app.web.forms import Form, TypedForm, validated
from app.web.rendering import redirect, render, with_query
from app.web.routing import Caller, page_router

router = page_router()
Selected = TypeVar("Selected", bound=Selection)
_ROWS_PER_PAGE = 100
_COUNT_UP_TO, _MATCHES_COUNTED = 10_000, 1000


@router.get("/studies/{slug}/fruit")
def list_page(request: Request, call: Caller, slug: Code) -> Response:
    study = open_study(call, slug)
    query = {name: value for name, value in request.query_params.items() if value.strip()}
    wanted = validated(FruitFilter, query | {"limit": _ROWS_PER_PAGE})
    count_limit = _MATCHES_COUNTED if wanted.search else _COUNT_UP_TO
    return render(
        request,
        "fruit/list.html",
        study=study,
        wanted=wanted,
        filters=wanted.model_dump(exclude={"limit", "cursor"}, exclude_none=True),
        page=listing.list_fruit(call, slug, wanted),
        count=listing.count_fruit(study, wanted, up_to=count_limit),
        doing=request.query_params.get("do"),
        count_limit=count_limit,
    )


@router.get("/studies/{slug}/register")
def register_page(request: Request, call: Caller, slug: Code) -> Response:
    return render(request, "fruit/register.html", study=open_study(call, slug, Role.TECHNICIAN))


@router.post("/studies/{slug}/fruit")
def register_fruit(request: Request, call: Caller, form: Form, slug: Code) -> Response:
    fields = form.measured(open_study(call, slug, Role.TECHNICIAN).protocol.inputs)
    fruit = registering.register(call, slug, form.parse(NewFruit, **fields))
    return redirect(request, f"/studies/{slug}/register", f"Registered {fruit.code}.")


@router.get("/find")
def find_fruit(request: Request, call: Caller, code: Code, study: Code | None = None) -> Response:
    matches = finding.in_any_study(call, code, preferring=study)
    if len(matches) == 1:
        return redirect(request, f"/fruit/{matches[0][1].id}")
    return render(request, "fruit/found.html", status=200 if matches else 404, code=code, matches=matches)


@router.get("/fruit/{fruit_id}")
def fruit_page(request: Request, call: Caller, fruit_id: Id) -> Response:
    study, fruit = open_owner(call, Fruit, fruit_id, even_blind=True)
    if study.blind:
        return redirect(request, with_query(f"{study.url}/bench", code=fruit.code))
    events = timeline.timeline(study, fruit)
    return render(
        request,
        "fruit/fruit.html",
        study=study,
        fruit=fruit,
        events=events,
        runs=runs_with(study, fruit.id),
        recordable=steps.recordable(study.protocol),
    )


@router.post("/studies/{slug}/assignments")
def assign_fruit(request: Request, call: Caller, form: Form, slug: Code) -> Response:
    return back(request, form, steps.assign(call, slug, selected(call, slug, form, Assignment)))


@router.post("/studies/{slug}/moves")
def move_fruit(request: Request, call: Caller, form: Form, slug: Code) -> Response:
    # One menu offers both ways for each hold, as "in frost" and "out frost".
    direction, _, step = form.of_panel().text("move").partition(" ")
    move = selected(call, slug, form, Move, **({"direction": direction, "step": step} if step else {}))
    return back(request, form, steps.move(call, slug, move))


@router.post("/studies/{slug}/numbering")
def number_next_fruit(request: Request, call: Caller, form: Form, slug: Code) -> Response:
    return back(request, form, registering.number_next(call, slug, form.parse(Numbering)), undoable=False)


@router.post("/studies/{slug}/placements")
def place_fruit(request: Request, call: Caller, form: Form, slug: Code) -> Response:
    return back(request, form, trays.place(call, slug, selected(call, slug, form, Placement)))


@router.post("/studies/{slug}/withdrawals")
def withdraw_fruit(request: Request, call: Caller, form: Form, slug: Code) -> Response:
    return back(request, form, steps.withdraw(call, slug, selected(call, slug, form, Remark)))


@router.post("/studies/{slug}/notes")
def add_note(request: Request, call: Caller, form: Form, slug: Code) -> Response:
    return back(request, form, steps.note(call, slug, selected(call, slug, form, Remark)))


def selected(call: Call, slug: str, form: TypedForm, schema: type[Selected], **known: object) -> Selected:
    """The ticked fruit or, if "all that match" is ticked, those on every page of the list."""
    if form.text("everything"):
        filters = {name: text for name in FruitFilter.model_fields if (text := form.text(f"filter.{name}"))}
        study = open_study(call, slug, Role.TECHNICIAN)
        codes = listing.matching_codes(
            study, validated(FruitFilter, filters), up_to=MOST_FRUIT_PER_ACTION + 1
        )
        if len(codes) > MOST_FRUIT_PER_ACTION:
            raise TooLarge(f"One action takes at most {MOST_FRUIT_PER_ACTION:,} fruit. Narrow the list.")
        known["fruit"] = codes
    return form.of_panel().parse(schema, **known)
