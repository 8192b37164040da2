"""What the captures' page and their REST calls share."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from pydantic import AwareDatetime
from sqlalchemy import func, select
from starlette.datastructures import UploadFile

from app.captures.models import LampStart
from app.captures.schemas import Arrival, LampOn
from app.core.call import Call, Role
from app.core.errors import Refusal
from app.core.schema import Input
from app.fruit.ledger import stated_time
from app.studies.access import OpenStudy, open_study
from app.web.forms import TypedForm

MOST_FILES_A_REQUEST = 500
MOST_BYTES_A_REQUEST = 200 * 2**20


class _Times(Input):
    saved_at: list[AwareDatetime] = []  # noqa: RUF012


def open_to_capture(call: Call, slug: str) -> OpenStudy:
    return open_study(call, slug, Role.OPERATOR if call.actor.is_a(Role.OPERATOR) else Role.TECHNICIAN)


def limit_files(count: int) -> None:
    if count > MOST_FILES_A_REQUEST:
        raise Refusal(f"Send at most {MOST_FILES_A_REQUEST} files at a time.", field="files")


def dropped_files(form: TypedForm) -> Iterator[Arrival]:
    """The page's script sends many files in parts, and marks all but the last as `more`."""
    files = [file for file in form.data.getlist("files") if isinstance(file, UploadFile) and file.filename]
    times: list[datetime | None] = [*form.parse(_Times).saved_at, *[None] * len(files)]
    return arrivals(list(zip(files, times, strict=False)))


def arrivals(files: Sequence[tuple[UploadFile, datetime | None]]) -> Iterator[Arrival]:
    limit_files(len(files))
    for file, saved_at in files:
        yield Arrival(file.filename or "", file.file.read(), saved_at)
        file.file.close()


def switch_lamp_on(call: Call, slug: str, wanted: LampOn) -> None:
    study = open_to_capture(call, slug)
    call.db.add(LampStart(study_id=study.row.id, at=stated_time(study, wanted.at) or call.now()))
    study.log("Switched the spectrometer's lamp on")


def lamp_on_since(study: OpenStudy) -> datetime | None:
    return study.call.db.scalar(select(func.max(LampStart.at)).filter_by(study_id=study.row.id))
