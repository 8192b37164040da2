from collections.abc import Iterator
from os import SEEK_END

from fastapi.responses import StreamingResponse

from app.sheets.exporting import Exported

_CHUNK_BYTES = 2**20
_MEDIA_TYPES = {
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


def as_download(exported: Exported) -> StreamingResponse:
    def parts() -> Iterator[bytes]:
        with exported.file as file:
            file.seek(0)
            while part := file.read(_CHUNK_BYTES):
                yield part

    headers = {
        "content-length": str(exported.file.seek(0, SEEK_END)),
        "content-disposition": f'attachment; filename="{exported.name}"',
    }
    return StreamingResponse(
        parts(), headers=headers, media_type=_MEDIA_TYPES[exported.name.rpartition(".")[2]]
    )
