"""Finds the fruit that a person means, and locks them for writing."""

from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import ARRAY, ColumnElement, Text, any_, bindparam, func, literal, select

from app.core.call import Call
from app.core.database import take_turn_at
from app.core.errors import Conflict, NotFound, Refusal
from app.core.text import some_of
from app.fruit.models import Fruit
from app.fruit.schemas import Selection
from app.studies.access import OpenStudy
from app.studies.models import Study
from app.studies.service import list_studies

# Always in id order, so that two bulk actions can't deadlock.
_LOCK = (
    select(Fruit)
    .where(Fruit.study_id == bindparam("study"))
    .order_by(Fruit.id)
    .with_for_update(key_share=True)
    .execution_options(populate_existing=True)
)
_LOCK_BY_CODES = _LOCK.where(func.lower(Fruit.code) == any_(bindparam("codes", type_=ARRAY(Text))))


def lock_where(study: OpenStudy, *conditions: ColumnElement[bool]) -> Sequence[Fruit]:
    return study.call.db.scalars(_LOCK.where(*conditions), {"study": study.row.id}).all()


def take_turn(study: OpenStudy) -> None:
    """For work that hands out codes or slots, which no row lock covers. Call it before locking fruit."""
    take_turn_at(study.call.db, f"codes and slots of study {study.row.id}")


def lock_matching(study: OpenStudy, codes: Sequence[str]) -> dict[str, Fruit]:
    """By each of the codes that is a fruit."""
    wanted = {"study": study.row.id, "codes": _lowered(codes)}
    return match_codes(codes, study.call.db.scalars(_LOCK_BY_CODES, wanted).all())


def lock_codes(study: OpenStudy, codes: Sequence[str], *, field: str = "fruit") -> list[Fruit]:
    matched = lock_matching(study, codes)
    if unknown := [code for code in codes if code not in matched]:
        raise Refusal(f"This study has no fruit called {some_of(unknown)}.", field=field)
    return list(dict.fromkeys(matched[code] for code in codes))


def lock_selection(study: OpenStudy, selection: Selection) -> Sequence[Fruit]:
    if bool(selection.fruit) == bool(selection.tray):
        raise Refusal("Choose either some fruit or a tray.", field="fruit")
    if selection.fruit:
        fruit = lock_codes(study, selection.fruit)
        require_version(fruit[0], selection.version)
        return fruit
    if not (on_tray := lock_where(study, Fruit.tray == selection.tray, Fruit.stage != "withdrawn")):
        raise Refusal(f"There are no fruit on tray {selection.tray}.", field="tray")
    return on_tray


def require_version(fruit: Fruit, seen: int | None) -> None:
    if seen not in (None, fruit.version):
        message = f"{fruit.code} has changed since you opened it. Look at it as it is now, then try again."
        raise Conflict(message, field="version")


def by_code_or_raise(study: OpenStudy, code: str) -> Fruit:
    candidates = study.call.db.scalars(
        select(Fruit).where(Fruit.study_id == study.row.id, has_any_code([code]))
    )
    if not (matched := match_codes([code], candidates.all())):
        raise NotFound(f"This study has no fruit called {code}.", field="fruit")
    return matched[code]


def in_any_study(call: Call, code: str, *, preferring: str | None) -> list[tuple[Study, Fruit]]:
    """A match in the study that the user is looking at hides those in their others."""
    studies = {study.id: study for study in list_studies(call)}
    found = call.db.scalars(select(Fruit).where(Fruit.study_id.in_(studies), has_any_code([code]))).all()
    near = [fruit for fruit in found if studies[fruit.study_id].slug == preferring] or found
    return [(studies[fruit.study_id], fruit) for fruit in [one for one in near if one.code == code] or near]


def has_any_code(codes: Sequence[str]) -> ColumnElement[bool]:
    return func.lower(Fruit.code) == any_(literal(_lowered(codes), ARRAY(Text)))


def _lowered(codes: Sequence[str]) -> list[str]:
    # PostgreSQL lowers only ASCII letters in the C locale, and all letters in others.
    return list({spelling for code in codes for spelling in (code.lower(), code.encode().lower().decode())})


def match_codes(codes: Sequence[str], candidates: Sequence[Fruit]) -> dict[str, Fruit]:
    """Caps Lock changes what a scanner types, so case is ignored unless it tells two fruit apart."""
    exact = {fruit.code: fruit for fruit in candidates}
    alike = defaultdict(list)
    for fruit in candidates:
        alike[fruit.code.lower()].append(fruit)
    return {
        code: exact.get(code) or alike[code.lower()][0]
        for code in codes
        if code in exact or len(alike[code.lower()]) == 1
    }
