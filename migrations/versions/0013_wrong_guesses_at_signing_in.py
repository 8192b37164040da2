"""Wrong guesses at signing in"""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.create_table(
        "wrong_guess",
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("wrong_guess_pk")),
    )
    op.create_index(op.f("wrong_guess_key_index"), "wrong_guess", ["key"], unique=False)
