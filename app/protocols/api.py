from app.core.text import Code
from app.protocols import versions
from app.protocols.schema import Protocol
from app.protocols.shipped import shipped
from app.protocols.versions import Amendment, Version
from app.web.routing import Caller, api_router

router = api_router("protocols")


@router.get("/protocols")
async def shipped_protocols() -> dict[str, Protocol]:
    return shipped()


@router.get("/studies/{slug}/protocol")
def get_protocol(call: Caller, slug: Code, version: int | None = None) -> Version:
    return versions.pick(versions.list_versions(call, slug), version)


@router.put("/studies/{slug}/protocol")
def amend_protocol(call: Caller, slug: Code, amendment: Amendment) -> Version:
    return versions.amend(call, slug, amendment)


@router.get("/studies/{slug}/protocol/versions")
def list_protocol_versions(call: Caller, slug: Code) -> list[Version]:
    return versions.list_versions(call, slug)
