from itertools import chain
from typing import Annotated

from fastapi import Query, Request, Response
from fastapi.responses import StreamingResponse
from starlette.background import BackgroundTask

from app.core.text import Id
from app.exports import service
from app.exports.service import Wanted
from app.web.downloads import FILE, disposition, media_type_of
from app.web.lab import lab_of
from app.web.routing import Caller, api_router

router = api_router("datasets")


@router.get("/datasets/{dataset_id}/download", **FILE)
def download_dataset(
    request: Request, call: Caller, dataset_id: Id, wanted: Annotated[Wanted, Query()]
) -> Response:
    """The plain npz is always the same bytes, and its ETag is their SHA-256."""
    file = service.download(call, lab_of(request).engine, dataset_id, wanted)
    headers = disposition(file.study, file.name, file.extension)
    if file.sha256:
        headers["etag"] = f'"{file.sha256}"'
        if headers["etag"] in request.headers.get("if-none-match", ""):
            return Response(status_code=304, headers=headers)
        headers["content-length"] = str(file.size_bytes)
    # The pieces take connections of their own, and must not wait for the one that this call holds.
    call.db.commit()
    # Until the first piece, a refusal can still be an error reply.
    pieces = chain([next(file.pieces)], file.pieces)
    # After a hang-up, temporary files would otherwise wait for the garbage collector.
    closing = BackgroundTask(file.pieces.close)
    return StreamingResponse(pieces, 200, headers, media_type_of(file.extension), closing)
