from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert

from app.core.call import Call, Role
from app.core.errors import Conflict
from app.protocols import library
from app.protocols.shipped import shipped_or_raise
from app.studies.access import OpenStudy, open_study
from app.studies.models import Member, Study
from app.studies.schemas import NewStudy, StudyDetail, StudyView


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
    query = select(Study).order_by(Study.id.desc())
    if not call.actor.is_a(Role.ADMIN):
        query = query.join(Member).where(Member.user_id == call.actor.id)
    if sighted:
        query = query.where(
            Study.id.not_in(
                select(Member.study_id).filter_by(user_id=call.actor.id, blind=True).correlate(None)
            )
        )
    return call.db.scalars(query).all()


def describe(study: OpenStudy) -> StudyDetail:
    return StudyDetail(
        **dict(StudyView.model_validate(study.row)),
        protocol=study.protocol,
        protocol_version=len(study.versions),
    )
