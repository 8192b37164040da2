from datetime import datetime
from typing import Literal

from sqlalchemy import ForeignKey, Index, Text, text
from sqlalchemy.orm import Mapped, mapped_column

from app.core.database import Base

CredentialKind = Literal["session", "token", "link"]


class User(Base):
    __tablename__ = "account"
    __table_args__ = (Index("account_name_unique", text("lower(name)"), unique=True),)

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]
    roles: Mapped[list[str]]
    password_hash: Mapped[str | None]
    active: Mapped[bool] = mapped_column(default=True)

    @property
    def has_password(self) -> bool:
        return self.password_hash is not None


class Credential(Base):
    """A browser session, an API token or a one-time link."""

    __tablename__ = "credential"

    id: Mapped[int] = mapped_column(primary_key=True)
    digest: Mapped[str] = mapped_column(unique=True)
    kind: Mapped[CredentialKind] = mapped_column(Text)
    # Only the link that makes the first admin has no user.
    user_id: Mapped[int | None] = mapped_column(ForeignKey("account.id"), index=True)
    label: Mapped[str]
    created_at: Mapped[datetime]
    expires_at: Mapped[datetime | None]
    read_only: Mapped[bool] = mapped_column(server_default="false")
    # Null opens every study of its user, later ones too.
    study_ids: Mapped[list[int] | None]
    last_used_at: Mapped[datetime | None]


class WrongGuess(Base):
    """A wrong password or link, once for each name or address that it counts against."""

    __tablename__ = "wrong_guess"

    id: Mapped[int] = mapped_column(primary_key=True)
    key: Mapped[str] = mapped_column(index=True)
    at: Mapped[datetime]
