from fastapi import Request, Response
from fastapi.responses import StreamingResponse

from app.blobs import store
from app.core.call import Call
from app.datasets import service
from app.web.downloads import disposition
from app.web.lab import lab_of


def npz_response(request: Request, call: Call, dataset_id: int) -> Response:
    study, dataset = service.open_dataset(call, dataset_id)
    etag = f'"{dataset.bundle_sha256}"'
    if request.headers.get("if-none-match") == etag:
        return Response(status_code=304, headers={"etag": etag})
    # With the length stated, a download that breaks off can't pass for a whole one.
    headers = {
        "etag": etag,
        "content-length": str(dataset.bundle_bytes),
        **disposition(study, str(dataset.number), "npz"),
    }
    parts = store.stream(lab_of(request).engine, dataset.bundle_sha256)
    return StreamingResponse(parts, headers=headers, media_type="application/octet-stream")
