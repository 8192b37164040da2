"""Imports, removes and applies a study's chamber logs."""

from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert

from app.blobs import store
from app.chambers import flagging
from app.chambers.logger_file import Log, read_log
from app.chambers.models import ChamberLog
from app.chambers.schemas import Checked, ImportedLog, LogFilter, LogView, NewLog, OutOfDate
from app.chambers.series import Readings
from app.core.call import Call, Role
from app.core.errors import Refusal
from app.core.schema import Page
from app.fruit.keeping import kept
from app.fruit.models import Fruit
from app.protocols.schema import Hold, step_or_raise
from app.studies.access import OpenStudy, open_owner, open_study

# A logger's clock drifts by minutes, and the wrong zone is off by half an hour or more.
_CLOCK_DRIFT = timedelta(minutes=20)


@dataclass(frozen=True)
class Original:
    name: str
    data: bytes


def list_logs(call: Call, slug: str, wanted: LogFilter) -> Page[LogView]:
    query = select(ChamberLog).where(ChamberLog.study_id == open_study(call, slug).row.id)
    query = query.where(*wanted.matching(step=ChamberLog.step, place=ChamberLog.place))
    rows, following = wanted.fetch(call.db, query, ChamberLog.id)
    return Page(items=[LogView.model_validate(row.ChamberLog) for row in rows], next=following)


def read_for(study: OpenStudy, data: bytes, new: NewLog) -> tuple[Hold, Log]:
    hold = step_or_raise(study.protocol.holds, new.step)
    log = read_log(data, new).on_clock(study.zone)
    if (last := max(log.times)) > study.call.now() + _CLOCK_DRIFT:
        raise Refusal(
            f"The log ends in the future, at {last.isoformat(' ', 'minutes')}. "
            "Check the order of day and month, and give the time zone of the logger's clock.",
            field="time_zone",
        )
    return hold, log


def import_log(call: Call, slug: str, file: Original, new: NewLog) -> ImportedLog:
    """The same file for the same hold and place replaces its earlier import."""
    study = open_study(call, slug, Role.TECHNICIAN)
    hold, log = read_for(study, file.data, new)
    identity = {
        "study_id": study.row.id,
        "step": hold.key,
        "place": new.place,
        "file_sha256": store.put(call.db, file.data),
    }
    contents = {
        "tolerance_min": new.tolerance_min,
        "file_name": "".join(filter(str.isprintable, file.name))[:120],
        "readings_sha256": store.put(call.db, Readings.of(log).to_bytes()),
        "readings": len(log.times),
        "first_at": min(log.times),
        "last_at": max(log.times),
        "clock": log.understood.get("Clock"),
    }
    upsert = insert(ChamberLog).values(identity | contents)
    upsert = upsert.on_conflict_do_update(index_elements=list(identity), set_=contents)
    stored = LogView.model_validate(call.db.scalars(upsert.returning(ChamberLog)).one())
    checked = flagging.reconcile(
        study, f"Imported the chamber log {stored.file_name} for {hold.label.lower()}"
    )
    return ImportedLog(log=stored, **checked.model_dump())


def remove_log(call: Call, log_id: int) -> Checked:
    study, log = open_owner(call, ChamberLog, log_id, Role.TECHNICIAN)
    call.db.delete(log)
    call.db.flush()
    return flagging.reconcile(study, f"Removed the chamber log {log.file_name}")


def check_fruit(call: Call, slug: str) -> Checked:
    return flagging.reconcile(
        open_study(call, slug, Role.TECHNICIAN), "Checked the fruit against the chamber logs"
    )


def fruit_to_check(study: OpenStudy) -> int:
    """How many fruit a check would change, because their times came or changed after the logs."""
    if not flagging.logs_of(study):
        return 0
    fruit = study.call.db.scalars(select(Fruit).where(flagging.concerned(study))).all()
    return len(flagging.pending(study, fruit))


def out_of_date(study: OpenStudy) -> OutOfDate:
    """`fruit_to_check` for a page, which can't wait for that in a large study."""
    return kept(study, _out_of_date, tuple(map(flagging.identity_of, flagging.logs_of(study))))


def _out_of_date(study: OpenStudy, _logs: object) -> OutOfDate:
    return OutOfDate(fruit=fruit_to_check(study))


def original(call: Call, log_id: int) -> Original:
    _, log = open_owner(call, ChamberLog, log_id)
    return Original(log.file_name, store.get(call.db, log.file_sha256))
