import mimetypes
import re
from collections.abc import Iterator
from os import SEEK_END
from typing import IO, Any

from fastapi import Response
from fastapi.responses import StreamingResponse
from starlette.background import BackgroundTask

from app.studies.access import OpenStudy

_BYTES = "application/octet-stream"
_CHUNK_BYTES = 2**20
_MEDIA_TYPES = {
    "eln": "application/vnd.eln+zip",
    "parquet": "application/vnd.apache.parquet",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
FILE: dict[str, Any] = {
    "response_class": Response,
    "responses": {200: {"description": "The file.", "content": {"*/*": {"schema": {"format": "binary"}}}}},
}
"""The options of a route that answers with a file."""


def attachment(study: OpenStudy, name: str, extension: str, content: bytes | str) -> Response:
    return Response(content, headers=disposition(study, name, extension), media_type=media_type_of(extension))


def spooled(study: OpenStudy, name: str, extension: str, file: IO[bytes]) -> Response:
    """Sends a temporary file, and closes it. With its length stated, a part can't pass for the whole."""

    def parts() -> Iterator[bytes]:
        with file:
            file.seek(0)
            while part := file.read(_CHUNK_BYTES):
                yield part

    headers = disposition(study, name, extension) | {"content-length": str(file.seek(0, SEEK_END))}
    return StreamingResponse(parts(), 200, headers, media_type_of(extension), BackgroundTask(file.close))


def disposition(study: OpenStudy, name: str, extension: str) -> dict[str, str]:
    return {"content-disposition": f'attachment; filename="{file_stem(study, name)}.{extension}"'}


def file_stem(study: OpenStudy, name: str) -> str:
    parts = [study.row.slug, name, "simulated" * study.row.simulated]
    return re.sub(r"[^A-Za-z0-9_-]+", "-", "-".join(filter(None, parts)))


def media_type_of(extension: str) -> str:
    return _MEDIA_TYPES.get(extension) or mimetypes.types_map.get(f".{extension}", _BYTES)
