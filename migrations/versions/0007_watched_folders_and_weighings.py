"""Watched folders and weighings"""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "folder_connection",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("station_id", sa.BigInteger(), nullable=False),
        sa.Column("folder", sa.Text(), nullable=False),
        sa.Column("user_id", sa.BigInteger(), nullable=False),
        sa.Column("connected_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("resends", sa.BigInteger(), nullable=False),
        sa.Column("sweeps", sa.BigInteger(), nullable=False),
        sa.Column("study_id", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["station_id"], ["station.id"], name=op.f("folder_connection_station_id_fk")),
        sa.ForeignKeyConstraint(["study_id"], ["study.id"], name=op.f("folder_connection_study_id_fk")),
        sa.ForeignKeyConstraint(["user_id"], ["account.id"], name=op.f("folder_connection_user_id_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("folder_connection_pk")),
        sa.UniqueConstraint("station_id", "folder", name=op.f("folder_connection_station_id_folder_unique")),
    )
    op.add_column("station", sa.Column("weighings", sa.BigInteger(), server_default="0", nullable=False))
    op.add_column(
        "station",
        sa.Column("weighing", postgresql.JSONB(none_as_null=True, astext_type=sa.Text()), nullable=True),
    )
