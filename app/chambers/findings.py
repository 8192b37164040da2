"""What one log shows: its excursions, who was inside, and its plots."""

from bisect import bisect_right
from collections import defaultdict
from datetime import UTC, datetime

from sqlalchemy import select

from app.chambers import flagging
from app.chambers.models import ChamberLog
from app.chambers.schemas import ExcursionView, Findings, LogReport, LogView
from app.chambers.series import Readings
from app.chambers.visits import Visit, visits_of
from app.fruit import ledger
from app.fruit.keeping import kept
from app.fruit.models import Fruit
from app.protocols.schema import Hold
from app.studies.access import OpenStudy
from app.web import plots

_MOST_HOURS_ON_AXIS = 96


def hold_of(study: OpenStudy, log: ChamberLog) -> Hold:
    """An amendment may have dropped the hold since."""
    return next(hold for version in study.versions[::-1] for hold in version.holds if hold.key == log.step)


def report(study: OpenStudy, log: ChamberLog) -> LogReport:
    found = kept(study, _findings_of, *flagging.identity_of(log))
    return LogReport(**dict(LogView.model_validate(log)), **dict(found))


def _findings_of(study: OpenStudy, log_id: int, *_: object) -> Findings:
    log = study.call.db.get_one(ChamberLog, log_id)
    return findings(
        study, hold_of(study, log), log.place, log.tolerance_min, flagging.readings_of(study, log)
    )


def findings(
    study: OpenStudy, hold: Hold, place: str | None, tolerance_min: int, readings: Readings
) -> Findings:
    visitors = _visitors(study, hold, readings)
    inside = {visit: codes for visit, codes in visitors.items() if visit.is_in(hold.key, place)}
    excursions = []
    for quantity, series in readings.series.items():
        if not (band := getattr(hold, quantity.key)):
            continue
        whole = series.excursions(band, tolerance_min)
        starts_s = [one.start_s for one in whole]
        met: list[set[str]] = [set() for _ in whole]
        for visit, codes in inside.items():
            for part in series.excursions(band, tolerance_min, visit.start_s, visit.end_s):
                met[bisect_right(starts_s, part.start_s) - 1].update(codes)
        excursions += [
            ExcursionView(
                quantity=quantity.label,
                unit=quantity.unit,
                start=datetime.fromtimestamp(one.start_s, UTC),
                end=datetime.fromtimestamp(one.end_s, UTC),
                worst=one.worst,
                fruit=sorted(codes),
            )
            for one, codes in zip(whole, met, strict=True)
        ]
    checked = set().union(*inside.values())
    unplaced = {code for visit, codes in visitors.items() if visit.place is None for code in codes}
    return Findings(
        excursions=sorted(excursions, key=lambda one: one.start),
        fruit_inside=len(checked),
        fruit_without_place=sorted(unplaced - checked),
    )


def log_plots(study: OpenStudy, hold: Hold, readings: Readings) -> list[plots.Plot]:
    first_s, last_s = readings.table[[0, -1], 0]
    unit, unit_s = ("hours", 3600) if last_s - first_s <= _MOST_HOURS_ON_AXIS * 3600 else ("days", 86_400)
    x_label = f"{unit} from {datetime.fromtimestamp(first_s, study.zone):%Y-%m-%d %H:%M}"
    span = (0, (last_s - first_s) / unit_s)
    figures = []
    for quantity, series in readings.series.items():
        band = getattr(hold, quantity.key)
        title = quantity.label.capitalize() + (f", against {band[0]:g} to {band[1]:g}" if band else "")
        line = {quantity.label: ((series.unix_s - first_s) / unit_s, series.values)}
        figures.append(
            plots.lines(title, line, x_label=x_label, y_label=quantity.unit, x_span=span, band=band)
        )
    return figures


def _visitors(study: OpenStudy, hold: Hold, readings: Readings) -> dict[Visit, list[str]]:
    """The visits to the hold while the log ran, each with the codes of the fruit that made it."""
    first_s, last_s = readings.table[[0, -1], 0]
    inside = flagging.maybe_inside(
        hold.key, *(datetime.fromtimestamp(at_s, UTC) for at_s in (first_s, last_s))
    )
    fruit = study.call.db.execute(
        select(Fruit.id, Fruit.code).where(Fruit.study_id == study.row.id, inside)
    ).all()
    histories = ledger.histories(study.call.db, (one.id for one in fruit))
    visitors = defaultdict(list)
    for one in fruit:
        for visit in visits_of(study.versions, histories[one.id]):
            if visit.hold.key == hold.key and visit.start_s <= last_s and visit.end_s > first_s:
                visitors[visit].append(one.code)
    return visitors
