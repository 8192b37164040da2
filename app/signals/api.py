from typing import Annotated

from fastapi import Query

from app.core.schema import Page
from app.core.text import Code
from app.grasps.schemas import GraspPaging
from app.signals.drift import ReferenceGrasp, reference_grasps
from app.signals.overview import By, Overview, overview
from app.web.routing import Caller, api_router

router = api_router("signals")


@router.get("/studies/{slug}/signals")
def get_signal_overview(call: Caller, slug: Code, by: By = "group") -> Overview:
    return overview(call, slug, by)


@router.get("/studies/{slug}/reference-grasps")
def list_reference_grasps(
    call: Caller, slug: Code, wanted: Annotated[GraspPaging, Query()]
) -> Page[ReferenceGrasp]:
    """Newest first."""
    return reference_grasps(call, slug, wanted)
