"""Announces changes. A notice leaves when its transaction commits, and never if it rolls back."""

from sqlalchemy import text
from sqlalchemy.orm import Session

from app.core.database import to_json

CHANNEL = "fruitlab"
STATIONS, PREDICTIONS = "stations", "predictions"
# PostgreSQL rolls a transaction back over a payload of 8,000 bytes.
_MOST_BYTES = 7900
_NOTIFY = text("SELECT pg_notify(:channel, :payload)")


def study_topic(study_id: int) -> str:
    return f"study:{study_id}"


def station_topic(station_id: int) -> str:
    return f"station:{station_id}"


def announce(db: Session, topic: str, about: str, **details: object) -> None:
    payload = f"{topic} {to_json({'about': about, **details})}"
    if len(payload.encode()) <= _MOST_BYTES:
        db.connection().execute(_NOTIFY, {"channel": CHANNEL, "payload": payload})
