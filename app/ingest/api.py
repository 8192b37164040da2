from typing import Annotated

from fastapi import Body, Form, Query, UploadFile
from pydantic import Field

from app.captures.service import MOST_BYTES_A_REQUEST
from app.core.text import Code
from app.ingest import importing, sending
from app.ingest.schemas import FolderImport, FolderReport, RecordedTrial, Sending, Sent
from app.web.routing import Caller, accepts_up_to, api_router
from ml.bundle import MAX_BYTES

router = api_router("trials")


class SentFolder(FolderImport):
    files: list[UploadFile] = Field(description="Each is named with its subfolder, as `kiwi/1.csv`.")
    preview: bool = Field(default=False, description="Say what would happen, and store nothing.")


@router.post("/studies/{slug}/trials/import", status_code=201)
@accepts_up_to(MAX_BYTES)
def send_trials_as_npz(call: Caller, slug: Code, how: Annotated[Sending, Query()], file: UploadFile) -> Sent:
    """A bundle of one row or many, which needs no `label`. All or nothing; sent again, it doubles nothing."""
    return sending.send_bundle(call, slug, how, file.file)


@router.post("/studies/{slug}/trials", status_code=201)
def send_trial(call: Caller, slug: Code, how: Annotated[Sending, Query()], trial: RecordedTrial) -> Sent:
    """A trial that was recorded elsewhere. Sent again, it doubles nothing."""
    return sending.send_json(call, slug, how, [trial])


@router.post("/studies/{slug}/trials/bulk", status_code=201)
def send_many_trials(
    call: Caller,
    slug: Code,
    how: Annotated[Sending, Query()],
    trials: Annotated[list[RecordedTrial], Body(min_length=1, max_length=sending.MOST_AS_JSON)],
) -> Sent:
    """All or nothing."""
    return sending.send_json(call, slug, how, trials)


@router.post("/studies/import/files")
@accepts_up_to(MOST_BYTES_A_REQUEST)
def import_folder(
    call: Caller, sent: Annotated[SentFolder, Form(media_type="multipart/form-data")]
) -> FolderReport:
    """A CSV file for each trial, and any sheet of labels, become a study. It answers for each file."""
    folder = importing.uploaded(sent.files)
    if sent.preview:
        return importing.plan(call, folder, sent).report()
    return importing.import_folder(call, folder, sent)
