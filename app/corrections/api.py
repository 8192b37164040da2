from typing import Annotated

from fastapi import Query

from app.core.schema import Page, Paging
from app.core.text import Code, Id
from app.corrections import entries, mixups, undoing
from app.corrections.schemas import ActionView, Change, Correction, Swap, TrialChange, Undo
from app.fruit.schemas import Done
from app.web.routing import Caller, api_router

router = api_router("corrections")


@router.get("/studies/{slug}/actions")
def list_actions(call: Caller, slug: Code, paging: Annotated[Paging, Query()]) -> Page[ActionView]:
    """The audit trail, newest first."""
    return undoing.trail(call, slug, paging)


@router.post("/actions/{action_id}/undo", status_code=201)
def undo_action(call: Caller, action_id: Id, wanted: Undo | None = None) -> Done:
    return undoing.undo(call, action_id, wanted or Undo())


@router.post("/fruit/{fruit_id}/events/{seq}/correction", status_code=201)
def correct_entry(call: Caller, fruit_id: Id, seq: Id, correction: Correction) -> Done:
    return entries.correct(call, fruit_id, seq, correction)


@router.post("/fruit/{fruit_id}/events/{seq}/void", status_code=201)
def strike_out_entry(call: Caller, fruit_id: Id, seq: Id, change: Change) -> Done:
    return entries.void(call, fruit_id, seq, change)


@router.post("/fruit/{fruit_id}/swap", status_code=201)
def swap_fruit(call: Caller, fruit_id: Id, wanted: Swap) -> Done:
    return mixups.swap(call, fruit_id, wanted)


@router.post("/trials/{trial_id}/correction", status_code=201)
def change_trial(call: Caller, trial_id: Id, wanted: TrialChange) -> Done:
    return mixups.change_trial(call, trial_id, wanted)
