"""A study's trials without their signals, paged by cursor."""

from datetime import datetime
from typing import Any

from pydantic import Field
from sqlalchemy import select

from app.core.call import Call
from app.core.database import run_sql
from app.core.schema import Output, Page, Paging
from app.core.text import Code
from app.fruit import finding
from app.studies.access import open_study
from app.trials.models import Trial

# An entry that was moved to another fruit leaves its event behind, so the fruit's own list decides.
_LINKS = """
SELECT wanted, code, link FROM unnest(%(ids)s::bigint[]) AS wanted, LATERAL (
    SELECT code, link FROM event JOIN fruit ON fruit.id = fruit_id, jsonb_array_elements(trials) AS link
    WHERE kind = 'captured' AND data ->> 'trial' = wanted::text AND link ->> 'id' = wanted::text LIMIT 1
) AS found
"""


class TrialFilter(Paging):
    fruit: Code | None = None


class ListedTrial(Output):
    id: int
    fruit: str | None = Field(default=None, description="Null for a reference, and for an undone entry.")
    step: str | None = None
    position: int | None = None
    good: bool = False
    captured_at: datetime | None
    streams: dict[str, list[int]] = Field(description="The shape of each.")
    fields: dict[str, Any]


def list_trials(call: Call, slug: str, wanted: TrialFilter) -> Page[ListedTrial]:
    study = open_study(call, slug)
    # With a range of one study, only the index on study and id can give this order.
    query = select(Trial.id, Trial.captured_at, Trial.layout, Trial.fields).where(
        Trial.study_id.between(study.row.id, study.row.id), Trial.id > (wanted.cursor or 0)
    )
    if wanted.fruit:
        own = finding.by_code_or_raise(study, wanted.fruit).trials
        query = query.where(Trial.id.in_([link["id"] for link in own]))
    found = call.db.execute(query.order_by(Trial.study_id, Trial.id).limit(wanted.limit + 1)).all()
    rows, following = wanted.cut(found, lambda row: row.id)
    owners = run_sql(call.db, _LINKS, {"ids": [row.id for row in rows]})
    links = {trial_id: link | {"fruit": code} for trial_id, code, link in owners}
    items = [
        ListedTrial(
            **links.get(row.id, {"id": row.id}),
            captured_at=row.captured_at,
            streams={stream["name"]: stream["shape"] for stream in row.layout},
            fields=row.fields,
        )
        for row in rows
    ]
    return Page(items=items, next=following)
