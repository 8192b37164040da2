from app.protocols import library
from app.protocols.schema import Protocol
from app.web.routing import api_router

router = api_router("protocols")


@router.get("/protocols")
async def shipped_protocols() -> dict[str, Protocol]:
    return library.shipped()
