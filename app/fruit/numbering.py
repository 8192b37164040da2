"""Makes up the next names in a series, for fruit, batches and trays."""

import re

from sqlalchemy import BigInteger, cast, func, select
from sqlalchemy.orm import InstrumentedAttribute

from app.fruit.models import Fruit
from app.studies.access import OpenStudy


def next_names(
    study: OpenStudy, column: InstrumentedAttribute[str | None], prefix: str, count: int, *, digits: int
) -> list[str]:
    rest = func.substr(column, len(prefix) + 1)
    # Unlike ILIKE, this can use the index of codes.
    pattern = func.lower(re.sub(r"[\\%_]", r"\\\g<0>", prefix) + "%")
    in_series = (func.lower(column).like(pattern), rest.regexp_match("^[0-9]{1,15}$"))
    query = select(func.max(cast(rest, BigInteger)), func.min(func.length(rest)))
    last, shortest = study.call.db.execute(query.where(Fruit.study_id == study.row.id, *in_series)).one()
    first = (last or 0) + 1
    # Names of one length sort in their order.
    width = shortest or max(digits, len(str(count)))
    return [f"{prefix}{number:0{width}}" for number in range(first, first + count)]
