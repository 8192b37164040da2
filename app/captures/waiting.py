"""Files that were dropped on the page, from their preview until they are stored or discarded."""

from collections.abc import Iterable, Sequence
from datetime import timedelta

from sqlalchemy import ColumnElement, delete, func, select, update
from sqlalchemy.dialects.postgresql import insert

from app.blobs.store import read_binary
from app.captures import names
from app.captures.intake import take_files
from app.captures.models import WaitingFile
from app.captures.schemas import Arrival, Handling, Outcome
from app.core.call import Call
from app.core.database import update_rows
from app.core.errors import NotFound, Refusal
from app.core.schema import Output
from app.core.text import printable
from app.fruit import finding
from app.studies.access import OpenStudy

MOST_FILES = 20_000
_KEPT_FOR = timedelta(days=7)


def add(call: Call, study_id: int | None, files: Iterable[Arrival]) -> None:
    """A file replaces a waiting one of the same name. Those of no study are to become one."""
    db, now = call.db, call.now()
    db.execute(delete(WaitingFile).where(WaitingFile.dropped_at < now - _KEPT_FOR))
    for file in files:
        key = {"study_id": study_id, "user_id": call.actor.id, "name": printable(file.name, 200)}
        content = {"data": file.data, "saved_at": file.saved_at, "dropped_at": now, "preview": None}
        db.execute(
            insert(WaitingFile)
            .values(key | content)
            .on_conflict_do_update(index_elements=list(key), set_=content)
        )
    if db.execute(select(func.count()).where(_own(call, study_id))).scalar_one() > MOST_FILES:
        raise Refusal(f"At most {MOST_FILES:,} files can wait. Store or discard those first.", field="files")


def rename(study: OpenStudy, file_id: int, name: str) -> None:
    """A file's kind is told from its content, so a name needs no extension."""
    db = study.call.db
    if db.scalar(
        select(WaitingFile.id).where(
            _own(study.call, study.row.id), WaitingFile.name == name, WaitingFile.id != file_id
        )
    ):
        raise Refusal("Another waiting file has that name.", field="name")
    renamed = (
        update(WaitingFile).where(_own(study.call, study.row.id), WaitingFile.id == file_id).values(name=name)
    )
    if not db.scalar(renamed.returning(WaitingFile.id)):
        raise NotFound("That file is no longer waiting.")


def preview(study: OpenStudy, handling: Handling) -> None:
    _take(study, handling, is_preview=True)


def store(study: OpenStudy, handling: Handling) -> list[Outcome]:
    """Refused files go on waiting, to be renamed or tried again."""
    outcomes = _take(study, handling, is_preview=False)
    study.call.db.execute(
        delete(WaitingFile).where(
            _own(study.call, study.row.id), WaitingFile.preview["status"].astext != "refused"
        )
    )
    return outcomes


def discard(call: Call, study_id: int | None) -> None:
    call.db.execute(delete(WaitingFile).where(_own(call, study_id)))


def files_of(call: Call, study_id: int | None) -> Sequence[WaitingFile]:
    query = select(WaitingFile).where(_own(call, study_id)).order_by(WaitingFile.id).with_for_update()
    return call.db.scalars(query.execution_options(populate_existing=True)).all()


def data_of(call: Call, file: WaitingFile) -> bytes:
    return read_binary(call.db, "SELECT name, data FROM waiting_file WHERE id = %s", [file.id])[0][1]


def note(call: Call, previews: Iterable[tuple[WaitingFile, Output]]) -> None:
    update_rows(
        call.db, WaitingFile, [{"id": file.id, "preview": one.model_dump()} for file, one in previews]
    )


def listed(study: OpenStudy) -> list[tuple[int, Outcome]]:
    """By id, with those that need a look first."""
    rows = study.call.db.execute(
        select(WaitingFile.id, WaitingFile.name, WaitingFile.preview).where(_own(study.call, study.row.id))
    )
    unseen = {"status": "refused", "message": "Its upload was cut short. Check the files again."}
    found = [(row.id, Outcome.model_validate((row.preview or unseen) | {"name": row.name})) for row in rows]
    return sorted(found, key=lambda one: (one[1].status != "refused", not one[1].message, one[1].name))


def _take(study: OpenStudy, handling: Handling, *, is_preview: bool) -> list[Outcome]:
    finding.take_turn(study)
    files = sorted(files_of(study.call, study.row.id), key=lambda file: names.references_first(file.name))
    arrivals = (Arrival(file.name, data_of(study.call, file), file.saved_at) for file in files)
    outcomes = take_files(study, arrivals, handling, is_preview=is_preview)
    note(study.call, zip(files, outcomes, strict=True))
    return outcomes


def _own(call: Call, study_id: int | None) -> ColumnElement[bool]:
    return (WaitingFile.study_id == study_id) & (WaitingFile.user_id == call.actor.id)
