import secrets
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from pydantic import Field
from sqlalchemy import func, select

from app.allocation import chance
from app.core.call import Call, Role
from app.core.errors import Refusal
from app.core.schema import Input
from app.core.text import Code, Line, Note, plural
from app.fruit import finding, ledger
from app.fruit.events import Kind
from app.fruit.ledger import Draft
from app.fruit.listing import UNALLOCATED, UNGROUPED
from app.fruit.models import Fruit
from app.fruit.numbering import next_names
from app.fruit.schemas import Done
from app.protocols.fields import show_value
from app.studies.access import OpenStudy, open_study


class Draw(Input):
    seed: int | None = Field(default=None, ge=0, lt=2**32, description="A new one is drawn if none is given.")
    batch: Code | None = Field(default=None, description="Only this batch.")


class Allocation(Draw):
    batch_size: int | None = Field(default=None, ge=2, description="Puts fruit without a batch in new ones.")
    stratify_on: list[Line] = Field(default=[], max_length=10, description="Attributes, such as the orchard.")
    reason: Note | None = None


def allocate(call: Call, slug: str, wanted: Allocation) -> Done:
    """Gives each fruit that has no group one, within its batch, and a place in the grasp order."""
    study = open_study(call, slug, Role.TECHNICIAN)
    if not (groups := study.protocol.groups):
        raise Refusal("This study's protocol has no groups.")
    drawn = (*UNGROUPED, Fruit.batch == wanted.batch) if wanted.batch else UNALLOCATED
    if not (fruit := finding.lock_where(study, *drawn)):
        raise Refusal(
            "No fruit is without a group there. To draw again, undo the allocation first.", field="batch"
        )
    if unknown := set(wanted.stratify_on) - {name for one in fruit for name in one.attributes}:
        raise Refusal(f"None of these fruit has the attribute “{unknown.pop()}”.", field="stratify_on")
    seed, rng = _chance_for(wanted)
    measures = [measure.key for measure in study.protocol.fields if measure.type == "number"]
    kinds = [measure.key for measure in study.protocol.fields if measure.type == "choice"]
    changes: dict[Fruit, dict[str, Any]] = {}
    for batch, members in _batches(study, fruit, wanted.batch_size).items():
        sizes = np.array([[one.fields.get(key, np.nan) for key in measures] for one in members], float)
        strata = [
            repr(
                [
                    *map(
                        show_value,
                        [*map(one.fields.get, kinds), *map(one.attributes.get, wanted.stratify_on)],
                    )
                ]
            )
            for one in members
        ]
        for one, group in zip(members, chance.balanced_groups(sizes, strata, len(groups), rng), strict=True):
            changes[one] = {"group": groups[group], "batch": batch}
    summary = f"Allocated {plural(len(fruit), 'fruit')} to groups at random, with seed {seed}"
    return _save_with_grasp_order(study, changes, rng, summary, wanted.reason)


def draw_grasp_order(call: Call, slug: str, wanted: Draw) -> Done:
    """For fruit whose groups were given and not drawn. It covers all that have no trial yet."""
    study = open_study(call, slug, Role.TECHNICIAN)
    in_batch = [Fruit.batch == wanted.batch] if wanted.batch else []
    if not (fruit := finding.lock_where(study, Fruit.trials == [], Fruit.stage != "withdrawn", *in_batch)):
        raise Refusal("No fruit there is still to be grasped.", field="batch")
    seed, rng = _chance_for(wanted)
    summary = f"Drew the grasp order of {plural(len(fruit), 'fruit')}, with seed {seed}"
    return _save_with_grasp_order(study, {one: {} for one in fruit}, rng, summary, None)


def _chance_for(wanted: Draw) -> tuple[int, np.random.Generator]:
    seed = secrets.randbelow(1_000_000) if wanted.seed is None else wanted.seed
    return seed, np.random.default_rng(seed)


def _batches(study: OpenStudy, fruit: Sequence[Fruit], size: int | None) -> dict[str | None, list[Fruit]]:
    batches: dict[str | None, list[Fruit]] = defaultdict(list)
    for one in fruit:
        batches[one.batch].append(one)
    if size and (loose := batches.pop(None, [])):
        loads = [loose[start : start + size] for start in range(0, len(loose), size)]
        batches.update(zip(next_names(study, Fruit.batch, "B", len(loads), digits=1), loads, strict=True))
    return batches


def _save_with_grasp_order(
    study: OpenStudy,
    changes: dict[Fruit, dict[str, Any]],
    rng: np.random.Generator,
    summary: str,
    reason: str | None,
) -> Done:
    last = select(func.max(Fruit.grasp_order)).where(Fruit.study_id == study.row.id)
    turn = study.call.db.scalar(last) or 0
    batches = defaultdict(list)
    for one, change in changes.items():
        batches[change.get("batch", one.batch)].append(one)
    for members in batches.values():
        for index in chance.interleaved([changes[one].get("group", one.group) for one in members], rng):
            changes[members[index]]["grasp_order"] = turn = turn + 1
    drafts = {one: [Draft(Kind.ASSIGNED, data=change)] for one, change in changes.items()}
    return Done(action=ledger.append(study, drafts, summary=summary, reason=reason), summary=summary)
