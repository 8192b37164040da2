"""Captures from files"""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "lamp_start",
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("study_id", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["study_id"], ["study.id"], name=op.f("lamp_start_study_id_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("lamp_start_pk")),
    )
    op.create_index(op.f("lamp_start_study_id_at_index"), "lamp_start", ["study_id", "at"], unique=False)
    op.create_table(
        "received_file",
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("received_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("outcome", postgresql.JSONB(none_as_null=True, astext_type=sa.Text()), nullable=False),
        sa.Column("study_id", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["study_id"], ["study.id"], name=op.f("received_file_study_id_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("received_file_pk")),
    )
    op.create_index(
        "received_file_latest",
        "received_file",
        ["study_id", sa.literal_column("received_at DESC")],
        unique=False,
    )
    op.create_index(
        op.f("received_file_study_id_name_index"), "received_file", ["study_id", "name"], unique=True
    )
    op.create_table(
        "waiting_file",
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("user_id", sa.BigInteger(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.Column("saved_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("dropped_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("preview", postgresql.JSONB(none_as_null=True, astext_type=sa.Text()), nullable=True),
        sa.Column("study_id", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["study_id"], ["study.id"], name=op.f("waiting_file_study_id_fk")),
        sa.ForeignKeyConstraint(["user_id"], ["account.id"], name=op.f("waiting_file_user_id_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("waiting_file_pk")),
    )
    op.create_index(
        op.f("waiting_file_study_id_user_id_name_index"),
        "waiting_file",
        ["study_id", "user_id", "name"],
        unique=True,
    )
    op.create_index(
        "reference_trial",
        "trial",
        ["study_id", "id"],
        unique=False,
        postgresql_where=sa.text("details ? 'reference'"),
    )
    op.create_index(
        "trial_by_fingerprint",
        "trial",
        ["study_id", sa.literal_column("(details ->> 'fingerprint')")],
        unique=False,
    )
    op.execute("ALTER TABLE waiting_file ALTER data SET STORAGE EXTERNAL")
