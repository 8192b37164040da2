from app.core.text import Id
from app.trials import service
from app.trials.service import TrialView
from app.web.routing import Caller, api_router

router = api_router("trials")


@router.get("/trials/{trial_id}")
def get_trial(call: Caller, trial_id: Id) -> TrialView:
    return service.describe(service.open_trial(call, trial_id))
