from uuid import UUID

from fastapi import Request, Response

from app.core.text import Code
from app.folders import service
from app.folders.schemas import FilesWanted, FolderChoice
from app.web.forms import Form, local_path
from app.web.rendering import redirect
from app.web.routing import Caller, page_router

router = page_router()


@router.post("/studies/{slug}/folders")
def connect_folder(request: Request, call: Caller, form: Form, slug: Code) -> Response:
    view = service.connect(call, slug, form.parse(FolderChoice))
    return _back(
        request, form, f"Files saved in {view.folder} from now on enter this study, under your name."
    )


@router.post("/folders/{connection_id}/send")
def ask_for_files(request: Request, call: Caller, form: Form, connection_id: UUID) -> Response:
    service.ask_for_files(call, connection_id, form.parse(FilesWanted))
    return _back(request, form, "The station has been asked for the files.")


@router.post("/folders/{connection_id}/disconnect")
def disconnect_folder(request: Request, call: Caller, form: Form, connection_id: UUID) -> Response:
    service.disconnect(call, connection_id)
    return _back(request, form, "Disconnected the folder.")


def _back(request: Request, form: Form, message: str) -> Response:
    return redirect(request, local_path(form.text("_page")), message)
