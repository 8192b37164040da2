from sqlalchemy import func, select

from app.accounts import users
from app.accounts.models import User
from app.core.call import Call, Role
from app.core.errors import NotFound
from app.studies.access import open_study
from app.studies.models import Member
from app.studies.schemas import Membership, MemberView


def list_members(call: Call, slug: str) -> list[MemberView]:
    study = open_study(call, slug, even_blind=True)
    query = select(User.name, User.roles, Member.blind).join(Member).where(Member.study_id == study.row.id)
    return [MemberView.model_validate(row) for row in call.db.execute(query.order_by(func.lower(User.name)))]


def set_member(call: Call, slug: str, membership: Membership) -> None:
    # Open to a blind researcher, or a lab of one could never end its blinding. The trail shows it.
    study = open_study(call, slug, Role.RESEARCHER, even_blind=True)
    user = users.named_or_raise(call, membership.name)
    call.db.merge(Member(study_id=study.row.id, user_id=user.id, blind=membership.blind))
    study.log(f"Made {user.name} a member who {'labels blind' if membership.blind else 'sees everything'}")


def remove_member(call: Call, slug: str, name: str) -> None:
    study = open_study(call, slug, Role.RESEARCHER)
    user = users.named_or_raise(call, name)
    member = call.db.get(Member, (study.row.id, user.id))
    if member is None:
        raise NotFound(f"{user.name} is not a member of this study.", field="name")
    call.db.delete(member)
    study.log(f"Removed {user.name} from the study")
