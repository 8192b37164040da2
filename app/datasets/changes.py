"""How a dataset differs from the one before it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from app.datasets.models import Dataset
from app.datasets.schemas import Changes, Some

MOST_CODES = 20
_Rows = Iterable[Mapping[str, Any]]


def changes_since(previous: Dataset, its_rows: _Rows, rows: _Rows, content_hash: str) -> Changes:
    before, after = _by_fruit(its_rows), _by_fruit(rows)
    kept = [fruit for fruit in after if fruit in before]

    def differing(column: str) -> Some:
        def values(own: _Rows) -> set[str]:
            return {str(row[column]) for row in own}

        return _some([after[fruit] for fruit in kept if values(before[fruit]) != values(after[fruit])])

    return Changes(
        previous=previous.id,
        previous_number=previous.number,
        is_identical=previous.content_hash == content_hash,
        added=_some([own for fruit, own in after.items() if fruit not in before]),
        removed=_some([own for fruit, own in before.items() if fruit not in after]),
        relabelled=differing("label"),
        other_trials=differing("trial_ids"),
    )


def _by_fruit(rows: _Rows) -> dict[int, list[Mapping[str, Any]]]:
    found = defaultdict(list)
    for row in rows:
        found[row["fruit_id"]].append(row)
    return found


def _some(fruit: list[list[Mapping[str, Any]]]) -> Some:
    return Some(count=len(fruit), codes=[own[0]["code"] for own in fruit[:MOST_CODES]])
