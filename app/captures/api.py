from datetime import datetime
from typing import Annotated

from fastapi import Form, Query, UploadFile
from pydantic import Field

from app.captures import journal, names, service
from app.captures.grid import grid
from app.captures.intake import take_files
from app.captures.journal import Received
from app.captures.schemas import GridFilter, GridRow, Handling, LampOn, Outcome
from app.core.errors import Refusal
from app.core.schema import Page
from app.core.text import Code
from app.studies.access import open_study
from app.web.routing import Caller, accepts_up_to, api_router

router = api_router("captures")


class SentFiles(Handling):
    files: list[UploadFile] = Field(description="Each is named for its fruit and position, as `T012_3.jpg`.")
    saved_at: list[datetime] = Field(
        default=[], description="A time for each file, for those that hold none."
    )
    preview: bool = Field(default=False, description="Say what would happen, and store nothing.")


@router.post("/studies/{slug}/captures")
@accepts_up_to(service.MOST_BYTES_A_REQUEST)
def send_files(
    call: Caller, slug: Code, sent: Annotated[SentFiles, Form(media_type="multipart/form-data")]
) -> list[Outcome]:
    """Answers for each file, in the order sent. Sending a file again doubles nothing."""
    study = service.open_to_capture(call, slug)
    if len(sent.saved_at) not in (0, len(sent.files)):
        raise Refusal("Give a time for every file, or for none.", field="saved_at")
    order = sorted(
        range(len(sent.files)), key=lambda at: names.references_first(sent.files[at].filename or "")
    )
    files = [(sent.files[at], sent.saved_at[at] if sent.saved_at else None) for at in order]
    outcomes = take_files(study, service.arrivals(files), sent, is_preview=sent.preview)
    return [outcome for _, outcome in sorted(zip(order, outcomes, strict=True))]


@router.get("/studies/{slug}/captures")
def list_lacking_captures(call: Caller, slug: Code, wanted: Annotated[GridFilter, Query()]) -> Page[GridRow]:
    return grid(open_study(call, slug), wanted)


@router.get("/studies/{slug}/captures/latest")
def list_latest_files(call: Caller, slug: Code) -> list[Received]:
    return journal.latest(open_study(call, slug))


@router.get("/studies/{slug}/lamp")
def get_lamp(call: Caller, slug: Code) -> LampOn:
    """When it was last switched on."""
    return LampOn(at=service.lamp_on_since(open_study(call, slug)))


@router.post("/studies/{slug}/lamp", status_code=204)
def switch_lamp_on(call: Caller, slug: Code, wanted: LampOn) -> None:
    """Spectra of the next 15 minutes are flagged."""
    service.switch_lamp_on(call, slug, wanted)
