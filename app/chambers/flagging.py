"""Keeps each fruit's chamber deviations in line with the study's logs and the fruit's times.

A fruit has one deviation per hold and quantity, worked out from all logs together. So a log that is
sent twice, or read out again with more rows, doubles nothing.
"""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cache
from math import inf

from sqlalchemy import ColumnElement, Text, func, or_, select
from sqlalchemy.orm import aliased

from app.blobs import store
from app.chambers.models import ChamberLog
from app.chambers.schemas import Checked
from app.chambers.series import Excursion, Quantity, Readings
from app.chambers.visits import Visit, visits_of
from app.core.text import plural
from app.fruit import finding, ledger
from app.fruit.events import Event, Kind, in_force
from app.fruit.ledger import Draft
from app.fruit.models import EventRow, Fruit
from app.protocols.schema import Band, Hold
from app.studies.access import OpenStudy

_KEY_PREFIX = "chamber_"
_REASON = "Found by comparing the chamber logs with the fruit's times"


def maybe_inside(step: str, since: datetime, until: datetime) -> ColumnElement[bool]:
    """Spares replaying the fruit that plainly came later or went sooner. A corrected one is never plain."""
    entry, other = aliased(EventRow), aliased(EventRow)
    of_fruit = select(other.seq).where(other.fruit_id == entry.fruit_id)
    went = of_fruit.where(other.kind.in_((Kind.ENTERED, Kind.LEFT)), other.at > entry.at, other.at < since)
    corrected = of_fruit.where(other.kind.in_((Kind.CORRECTED, Kind.VOIDED)))
    entries = select(entry.seq).where(
        entry.fruit_id == Fruit.id, entry.kind == Kind.ENTERED, entry.step == step
    )
    return entries.where(((entry.at <= until) & ~went.exists()) | corrected.exists()).exists()


def concerned(study: OpenStudy) -> ColumnElement[bool]:
    """The fruit that a log may cover, and those whose flags may have to go."""
    spans = select(ChamberLog.step, func.min(ChamberLog.first_at), func.max(ChamberLog.last_at))
    by_step = study.call.db.execute(spans.filter_by(study_id=study.row.id).group_by(ChamberLog.step))
    is_flagged = Fruit.deviations.cast(Text).contains(f'"{_KEY_PREFIX}')
    return (Fruit.study_id == study.row.id) & or_(is_flagged, *(maybe_inside(*span) for span in by_step))


def logs_of(study: OpenStudy) -> Sequence[ChamberLog]:
    query = select(ChamberLog).where(ChamberLog.study_id == study.row.id)
    return study.call.db.scalars(query.order_by(ChamberLog.first_at.desc(), ChamberLog.id)).all()


def identity_of(log: ChamberLog) -> tuple[int, str, int]:
    """It changes when the file is imported again in another way."""
    return log.id, log.readings_sha256, log.tolerance_min


def readings_of(study: OpenStudy, log: ChamberLog) -> Readings:
    return Readings.from_bytes(store.get(study.call.db, log.readings_sha256))


def reconcile(study: OpenStudy, what_was_done: str) -> Checked:
    drafts = pending(study, finding.lock_where(study, concerned(study)))
    flagged = sum(changes[-1].kind is Kind.FLAGGED for changes in drafts.values())
    counts = {"flagged": flagged, "cleared": len(drafts) - flagged}
    outcome = " and ".join(f"{verb} {plural(count, 'fruit')}" for verb, count in counts.items() if count)
    summary = f"{what_was_done}: {outcome or 'no fruit changed'}"
    ledger.append(study, drafts, summary=summary, reason=_REASON if drafts else None, witnessed=True)
    return Checked(summary=summary, **counts)


def pending(study: OpenStudy, fruit: Sequence[Fruit]) -> dict[Fruit, list[Draft]]:
    logs = logs_of(study)
    readings = cache(lambda log: readings_of(study, log))

    # The fruit of one tray share their visits.
    @cache
    def flags_for(visits: tuple[Visit, ...]) -> list[Draft]:
        met: dict[tuple[Hold, Quantity], list[Excursion]] = defaultdict(list)
        for visit in visits:
            for log in (log for log in logs if visit.is_in(log.step, log.place)):
                for quantity, series in readings(log).series.items():
                    if band := getattr(visit.hold, quantity.key):
                        found = series.excursions(band, log.tolerance_min, visit.start_s, visit.end_s)
                        met[visit.hold, quantity] += found
        return [_flag(study, hold, quantity, found) for (hold, quantity), found in met.items() if found]

    histories = ledger.histories(study.call.db, (one.id for one in fruit))
    drafts = {}
    for one in fruit:
        history = histories[one.id]
        if changes := _changes(history, flags_for(tuple(visits_of(study.versions, history)))):
            drafts[one] = changes
    return drafts


def _changes(history: Sequence[Event], wanted: list[Draft]) -> list[Draft]:
    standing = [
        event
        for event in in_force(history)
        if event.kind is Kind.FLAGGED and event.data["key"].startswith(_KEY_PREFIX)
    ]
    stale = [event for event in standing if all(event.data != flag.data for flag in wanted)]
    fresh = [flag for flag in wanted if all(event.data != flag.data for event in standing)]
    return [*(Draft(Kind.VOIDED, data={"seq": event.seq}) for event in stale), *fresh]


def _flag(study: OpenStudy, hold: Hold, quantity: Quantity, excursions: list[Excursion]) -> Draft:
    band: Band = getattr(hold, quantity.key)
    worst = max((one.worst for one in excursions), key=lambda value: abs(value - sum(band) / 2))
    start = datetime.fromtimestamp(min(one.start_s for one in excursions), UTC)
    message = (
        f"was outside {band[0]:g} to {band[1]:g} {quantity.unit} in {hold.label.lower()} "
        f"for {max(1, round(_covered_s(excursions) / 60)):,} min, first at "
        f"{start.astimezone(study.zone):%Y-%m-%d %H:%M}: the {quantity.label} reached "
        f"{round(worst, 2):g} {quantity.unit}"
    )
    data = {"key": f"{_KEY_PREFIX}{quantity.label}:{hold.key}", "message": message}
    return Draft(Kind.FLAGGED, hold.key, data, min(start, study.call.now()))


def _covered_s(excursions: list[Excursion]) -> float:
    """Time that several logs share counts once."""
    total, reached = 0.0, -inf
    for one in sorted(excursions, key=lambda one: one.start_s):
        total += max(0.0, one.end_s - max(one.start_s, reached))
        reached = max(reached, one.end_s)
    return total
