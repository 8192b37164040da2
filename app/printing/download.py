from fastapi import Response

from app.core.call import Call
from app.printing import service
from app.printing.schemas import LabelOrder


def labels_response(call: Call, slug: str, order: LabelOrder) -> Response:
    headers = {"content-disposition": f'attachment; filename="{slug}-labels.pdf"'}
    return Response(service.labels(call, slug, order), headers=headers, media_type="application/pdf")
