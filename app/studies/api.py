from typing import Annotated

from fastapi import Query

from app.core.schema import Page
from app.core.text import Code
from app.studies import members, service
from app.studies.access import open_study
from app.studies.schemas import Membership, MemberView, NewStudy, StudyDetail, StudyFilter, StudyView
from app.web.routing import Caller, api_router

router = api_router("studies")


@router.get("/studies")
def list_studies(call: Caller, wanted: Annotated[StudyFilter, Query()]) -> Page[StudyView]:
    """Newest first."""
    return service.page_of_studies(call, wanted)


@router.post("/studies", status_code=201)
def create_study(call: Caller, new: NewStudy) -> StudyDetail:
    return service.describe(service.create(call, new))


@router.get("/studies/{slug}")
def get_study(call: Caller, slug: Code) -> StudyDetail:
    return service.describe(open_study(call, slug, even_blind=True))


@router.get("/studies/{slug}/members")
def list_members(call: Caller, slug: Code) -> list[MemberView]:
    return members.list_members(call, slug)


@router.post("/studies/{slug}/members", status_code=204)
def set_member(call: Caller, slug: Code, membership: Membership) -> None:
    members.set_member(call, slug, membership)


@router.delete("/studies/{slug}/members/{name:path}", status_code=204)
def remove_member(call: Caller, slug: Code, name: Code) -> None:
    members.remove_member(call, slug, name)
