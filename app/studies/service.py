from collections.abc import Sequence

from sqlalchemy import ARRAY, BigInteger, ColumnElement, Select, func, select
from sqlalchemy.dialects.postgresql import insert

from app.core.call import Call, Role
from app.core.errors import Conflict
from app.core.schema import Page
from app.protocols import library
from app.protocols.shipped import shipped_or_raise
from app.studies.access import OpenStudy, open_study
from app.studies.models import Member, Study
from app.studies.schemas import NewStudy, StudyDetail, StudyFilter, StudyView


def create(call: Call, new: NewStudy) -> OpenStudy:
    call.actor.must_be(Role.RESEARCHER)
    protocol = shipped_or_raise(new.protocol) if isinstance(new.protocol, str) else new.protocol
    row = insert(Study).values(
        **new.model_dump(exclude={"protocol"}),
        protocol_hashes=[library.store(call.db, protocol)],
        created_at=call.now(),
    )
    created = call.db.scalar(row.on_conflict_do_nothing().returning(Study))
    if created is None:
        raise Conflict(f"There is already a study called {new.slug}.", field="slug")
    call.db.add(Member(study_id=created.id, user_id=call.actor.id))
    study = open_study(call, created.id)
    study.log(f"Created the study, with the protocol “{protocol.name}”")
    return study


def list_studies(call: Call, *, sighted: bool = False) -> Sequence[Study]:
    """`sighted` leaves out those that the caller labels blind."""
    return call.db.scalars(_open_to(call, sighted=sighted).order_by(Study.id.desc())).all()


def ids_in_sight(call: Call) -> ColumnElement[list[int]]:
    """Of the `sighted` studies, as an array within a query."""
    ids = _open_to(call, sighted=True).with_only_columns(Study.id).correlate(None)
    return func.array(ids.scalar_subquery(), type_=ARRAY(BigInteger))


def page_of_studies(call: Call, wanted: StudyFilter) -> Page[StudyView]:
    query = _open_to(call, sighted=False).where(*wanted.matching(simulated=Study.simulated))
    if wanted.search:
        query = query.where((Study.name + "\n" + Study.slug).icontains(wanted.search, autoescape=True))
    rows, following = wanted.fetch(call.db, query, Study.id)
    return Page(items=[StudyView.model_validate(row.Study) for row in rows], next=following)


def _open_to(call: Call, *, sighted: bool) -> Select[Study]:
    query = select(Study)
    if call.actor.scope.studies is not None:
        query = query.where(Study.id.in_(call.actor.scope.studies))
    if not call.actor.is_a(Role.ADMIN):
        query = query.join(Member).where(Member.user_id == call.actor.id)
    if sighted:
        query = query.where(
            Study.id.not_in(
                select(Member.study_id).filter_by(user_id=call.actor.id, blind=True).correlate(None)
            )
        )
    return query


def describe(study: OpenStudy) -> StudyDetail:
    return StudyDetail(
        **dict(StudyView.model_validate(study.row)),
        protocol=study.protocol,
        protocol_version=len(study.versions),
    )
