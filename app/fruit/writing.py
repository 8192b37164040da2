"""The rows behind the ledger. An action, its events and the fruit's new states go in one statement."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from app.core.database import INSERT_ROWS, UPDATE_ROWS, to_json, write_rows
from app.fruit.events import Event
from app.fruit.models import Fruit
from app.fruit.state import State
from app.studies.access import LOG_ACTION, OpenStudy

_COPIED_FROM_STATE = (
    *("code", "group", "batch", "grasp_order", "tray", "slot", "place"),
    *("fields", "attributes", "readings", "trials"),
)
_OF_AN_EVENT = ("seq", "kind", "step", "at", "protocol_version", "data", "explains")


def _with_action_and_events(fruit_sql: str) -> str:
    columns = ", ".join(_OF_AN_EVENT)
    return f"""
    WITH logged AS ({LOG_ACTION} WHERE %(action_id)s::bigint IS NULL RETURNING id),
    this AS (SELECT coalesce(%(action_id)s::bigint, (SELECT id FROM logged)) AS action_id),
    written AS ({fruit_sql} RETURNING id, code),
    events AS (
        INSERT INTO event (fruit_id, action_id, {columns}) SELECT id, this.action_id, {columns}
        FROM this, written, jsonb_populate_recordset(NULL::event, %(events)s::jsonb -> code)
    )
    SELECT action_id, id, code FROM this LEFT JOIN written ON true
    """


_ADD = _with_action_and_events(f"{INSERT_ROWS} ON CONFLICT (study_id, code) DO NOTHING")
_CHANGE = _with_action_and_events(UPDATE_ROWS)


@dataclass(frozen=True, slots=True)
class Checked:
    """New events that the rules allow, and the state that they lead to."""

    events: list[Event]
    state: State


class ActionWriter:
    """Takes one action's fruit, at most `ROWS_PER_STATEMENT` at a time."""

    def __init__(self, study: OpenStudy, summary: str, reason: str | None = None) -> None:
        self._study, self._summary, self._reason = study, summary, reason
        self._action_id: int | None = None

    def add(self, fruit: Sequence[Checked]) -> dict[str, dict[str, Any]]:
        """Gives the rows by code, but for those whose code is taken."""
        rows = [self._row(new, 0) | {"study_id": self._study.row.id} for new in fruit]
        ids = self._write(_ADD, rows, fruit)
        return {row["code"]: row | {"id": ids[row["code"]]} for row in rows if row["code"] in ids}

    def change(self, fruit: Sequence[tuple[Fruit, Checked]]) -> None:
        rows = [self._row(new, old.version) | {"id": old.id} for old, new in fruit]
        self._write(_CHANGE, rows, [new for _, new in fruit])

    def finish(self) -> int:
        """Gives the action's id. One without fruit is logged all the same."""
        return self._action_id or self._study.log(self._summary, self._reason)

    def _write(self, sql: str, rows: Sequence[dict[str, Any]], fruit: Sequence[Checked]) -> dict[str, int]:
        events = {
            new.state.code: [{name: getattr(event, name) for name in _OF_AN_EVENT} for event in new.events]
            for new in fruit
        }
        action = self._study.action(self._summary, self._reason) | {"action_id": self._action_id}
        written = write_rows(self._study.call.db, Fruit, rows, sql, action | {"events": to_json(events)})
        self._action_id = written[0].action_id
        return {row.code: row.id for row in written}

    def _row(self, new: Checked, earlier_version: int) -> dict[str, Any]:
        state = new.state
        return {
            **{name: getattr(state, name) for name in _COPIED_FROM_STATE},
            **state.progress(self._study.protocol),
            "hold_hours": {stay.step: state.hours_in(stay.step) for stay in state.stays if stay.end},
            "deviations": list(state.deviations.values()),
            "version": earlier_version + len(new.events),
        }
