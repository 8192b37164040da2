import re
from pathlib import PurePosixPath

from fastapi import Response

from app.core.text import Id
from app.trials import service
from app.trials.service import TrialView
from app.web.downloads import disposition
from app.web.routing import Caller, api_router

router = api_router("trials")


@router.get("/trials/{trial_id}")
def get_trial(call: Caller, trial_id: Id) -> TrialView:
    return service.describe(service.open_trial(call, trial_id))


@router.get("/trials/{trial_id}/file")
def download_original(call: Caller, trial_id: Id) -> Response:
    """The file that the trial was read from, as it came."""
    study, name, data = service.original_of(call, trial_id)
    path = PurePosixPath(name)
    headers = disposition(study, path.stem, re.sub(r"\W", "", path.suffix, flags=re.ASCII) or "bin")
    return Response(data, headers=headers, media_type="application/octet-stream")
