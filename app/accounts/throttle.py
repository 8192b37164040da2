"""Limits how often a password or a one-time link can be guessed."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta

from sqlalchemy import delete, select

from app.accounts.models import WrongGuess
from app.core.call import Work
from app.core.database import take_turn_at
from app.core.errors import Refusal
from app.core.secrets import digest
from app.core.text import plural

WINDOW = timedelta(minutes=5)
# Wrong guesses in one window. One address can't use up a name's, and a whole lab may share an address.
MOST_FROM_ONE_PLACE, MOST_FOR_A_NAME, MOST_FROM_AN_ADDRESS = 5, 20, 100


class Throttled(Refusal):
    status = 429


@contextmanager
def guessing(work: Work, limits: Mapping[str, int]) -> Iterator[None]:
    """Counts a refusal from the block against each key, and turns the caller away while one is at its limit.

    It commits the count, which the refusal would roll back, so nothing may be written before it.
    Being turned away is not counted, or trying on would prolong another person's wait.
    """
    keys = {digest(key): most for key, most in limits.items()}
    # Guesses sent at the same moment take turns.
    for key in sorted(keys):
        take_turn_at(work.db, f"guesses at {key}")
    now = work.now()
    recent = (
        select(WrongGuess.at).where(WrongGuess.at.between(now - WINDOW, now)).order_by(WrongGuess.at.desc())
    )
    filled = [
        work.db.scalar(recent.filter_by(key=key).offset(most - 1).limit(1)) for key, most in keys.items()
    ]
    if since := max(filter(None, filled), default=None):
        minutes = max(1, math.ceil((since + WINDOW - now) / timedelta(minutes=1)))
        raise Throttled(f"There were too many wrong tries. Try again in {plural(minutes, 'minute')}.")
    try:
        with work.db.begin_nested():
            yield
    except Refusal:
        old = select(WrongGuess.id).where(WrongGuess.at < now - WINDOW).with_for_update(skip_locked=True)
        work.db.execute(delete(WrongGuess).where(WrongGuess.id.in_(old)))
        work.db.add_all(WrongGuess(key=key, at=now) for key in keys)
        work.db.commit()
        raise
