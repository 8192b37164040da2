"""Trials recorded elsewhere"""

from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.create_index(op.f("trial_study_id_id_index"), "trial", ["study_id", "id"])
    op.alter_column("waiting_file", "study_id", nullable=True)
    op.drop_index(op.f("waiting_file_study_id_user_id_name_index"), "waiting_file")
    op.create_index(
        op.f("waiting_file_study_id_user_id_name_index"),
        "waiting_file",
        ["study_id", "user_id", "name"],
        unique=True,
        postgresql_nulls_not_distinct=True,
    )
