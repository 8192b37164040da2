import re
from pathlib import PurePosixPath
from typing import Annotated

from fastapi import Query, Response

from app.core.schema import Page
from app.core.text import Code, Id
from app.trials import listing, service
from app.trials.listing import ListedTrial, TrialFilter
from app.trials.service import TrialView
from app.web.downloads import FILE, disposition
from app.web.routing import Caller, api_router

router = api_router("trials")


@router.get("/studies/{slug}/trials")
def list_trials(call: Caller, slug: Code, wanted: Annotated[TrialFilter, Query()]) -> Page[ListedTrial]:
    return listing.list_trials(call, slug, wanted)


@router.get("/trials/{trial_id}")
def get_trial(call: Caller, trial_id: Id) -> TrialView:
    return service.describe(service.open_trial(call, trial_id))


@router.get("/trials/{trial_id}/file", **FILE)
def download_original(call: Caller, trial_id: Id) -> Response:
    """The file that the trial was read from, as it came."""
    study, name, data = service.original_of(call, trial_id)
    path = PurePosixPath(name)
    headers = disposition(study, path.stem, re.sub(r"\W", "", path.suffix, flags=re.ASCII) or "bin")
    return Response(data, headers=headers, media_type="application/octet-stream")
