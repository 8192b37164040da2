"""Token scopes and kept replies"""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("credential", sa.Column("read_only", sa.Boolean(), server_default="false", nullable=False))
    op.add_column("credential", sa.Column("study_ids", sa.ARRAY(sa.BigInteger()), nullable=True))
    op.add_column("credential", sa.Column("last_used_at", sa.DateTime(timezone=True), nullable=True))
    op.create_table(
        "kept_reply",
        sa.Column("user_id", sa.BigInteger(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("request_sha256", sa.Text(), nullable=False),
        sa.Column("status", sa.BigInteger(), nullable=False),
        sa.Column("body", sa.LargeBinary(), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["user_id"], ["account.id"], name=op.f("kept_reply_user_id_fk")),
        sa.PrimaryKeyConstraint("user_id", "key", name=op.f("kept_reply_pk")),
    )
    op.create_index(op.f("kept_reply_expires_at_index"), "kept_reply", ["expires_at"], unique=False)
