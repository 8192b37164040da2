from uuid import UUID

from app.core.text import Code
from app.folders import service
from app.folders.schemas import FilesWanted, FolderChoice, FolderView
from app.studies.access import open_study
from app.web.routing import Caller, api_router

router = api_router("folders")


@router.get("/studies/{slug}/folders")
def list_folders(call: Caller, slug: Code) -> list[FolderView]:
    return service.list_folders(open_study(call, slug))


@router.post("/studies/{slug}/folders", status_code=201)
def connect_folder(call: Caller, slug: Code, choice: FolderChoice) -> FolderView:
    """Files that are saved there from now on enter the study, under the caller's name."""
    return service.connect(call, slug, choice)


@router.post("/folders/{connection_id}/send", status_code=202)
def ask_for_files(call: Caller, connection_id: UUID, wanted: FilesWanted) -> None:
    service.ask_for_files(call, connection_id, wanted)


@router.delete("/folders/{connection_id}", status_code=204)
def disconnect_folder(call: Caller, connection_id: UUID) -> None:
    service.disconnect(call, connection_id)
