from app.health.service import Health, health
from app.web.routing import Caller, api_router

router = api_router("about")


@router.get("/health")
def get_health(call: Caller) -> Health:
    """Backups, disk space, workers and stations, for an admin."""
    return health(call)
