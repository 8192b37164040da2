"""A user's own API tokens."""

from datetime import timedelta

from sqlalchemy import delete, func, select

from app.accounts import credentials
from app.accounts.models import Credential
from app.accounts.schemas import MadeToken, NewToken, TokenView
from app.core.call import Call, Role, Scope
from app.core.errors import NotFound, Refusal
from app.core.schema import Page, Paging
from app.studies.access import open_study
from app.studies.models import Study

_SLUGS = select(func.array_agg(Study.slug)).where(Study.id == func.any(Credential.study_ids))
_VIEWS = select(Credential.__table__, _SLUGS.scalar_subquery().label("studies"))


def make(call: Call, new: NewToken) -> MadeToken:
    call.actor.must_be_unlimited()
    try:
        ids = {open_study(call, slug, even_blind=True).row.id for slug in new.studies or ()}
    except NotFound as refusal:
        raise Refusal(refusal.detail, field="studies") from None
    scope = Scope(
        read_only=new.access == "read",
        studies=tuple(sorted(ids)) or None,
        until=call.now() + timedelta(days=new.days) if new.days else None,
    )
    secret = credentials.issue(call, "token", call.actor.id, new.label, scope)
    made = call.db.execute(_VIEWS.where(credentials.is_of(secret))).one()
    return MadeToken(**dict(_view_of(made._asdict())), token=secret)


def list_tokens(call: Call, paging: Paging) -> Page[TokenView]:
    call.actor.must_be(Role.VIEWER)
    mine = _VIEWS.where(Credential.kind == "token", Credential.user_id == call.actor.id)
    rows, following = paging.fetch(call.db, mine, Credential.id)
    return Page(items=[_view_of(row._asdict()) for row in rows], next=following)


def revoke(call: Call, token_id: int) -> None:
    call.actor.must_be(Role.VIEWER)
    mine = delete(Credential).filter_by(id=token_id, kind="token", user_id=call.actor.id)
    if call.db.scalar(mine.returning(Credential.id)) is None:
        raise NotFound("You have no such token.")


def _view_of(row: dict[str, object]) -> TokenView:
    return TokenView.model_validate(row | {"access": "read" if row["read_only"] else "write"})
