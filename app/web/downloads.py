import mimetypes
import re

from fastapi import Response

from app.studies.access import OpenStudy


def attachment(study: OpenStudy, name: str, extension: str, content: bytes | str) -> Response:
    media_type = mimetypes.types_map.get(f".{extension}", "application/octet-stream")
    return Response(content, headers=disposition(study, name, extension), media_type=media_type)


def disposition(study: OpenStudy, name: str, extension: str) -> dict[str, str]:
    stem = re.sub(r"[^A-Za-z0-9_-]+", "-", f"{study.row.slug}-{name}") + "-simulated" * study.row.simulated
    return {"content-disposition": f'attachment; filename="{stem}.{extension}"'}
