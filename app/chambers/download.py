from urllib.parse import quote

from fastapi import Response

from app.chambers import service
from app.core.call import Call


def original_response(call: Call, log_id: int) -> Response:
    file = service.original(call, log_id)
    disposition = f"attachment; filename*=UTF-8''{quote(file.name, safe='')}"
    return Response(
        file.data, headers={"content-disposition": disposition}, media_type="application/octet-stream"
    )
