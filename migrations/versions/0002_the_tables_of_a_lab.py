"""The tables of a lab"""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "account",
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("roles", sa.ARRAY(sa.Text()), nullable=False),
        sa.Column("password_hash", sa.Text(), nullable=True),
        sa.Column("active", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("account_pk")),
    )
    op.create_index("account_name_unique", "account", [sa.literal_column("lower(name)")], unique=True)
    op.create_table(
        "blob_part",
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("sha256", "number", name=op.f("blob_part_pk")),
    )
    op.create_table(
        "protocol",
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("body", postgresql.JSONB(none_as_null=True, astext_type=sa.Text()), nullable=False),
        sa.PrimaryKeyConstraint("sha256", name=op.f("protocol_pk")),
    )
    op.create_table(
        "station",
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("token_digest", sa.Text(), nullable=False),
        sa.Column("status", postgresql.JSONB(none_as_null=True, astext_type=sa.Text()), nullable=True),
        sa.Column("seen_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("troubled_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("stops", sa.BigInteger(), nullable=False),
        sa.Column("stopped_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("command", sa.Text(), nullable=True),
        sa.Column("command_issued_at", sa.DateTime(timezone=True), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("station_pk")),
        sa.UniqueConstraint("name", name=op.f("station_name_unique")),
        sa.UniqueConstraint("token_digest", name=op.f("station_token_digest_unique")),
    )
    op.create_table(
        "study",
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("slug", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("time_zone", sa.Text(), nullable=False),
        sa.Column("simulated", sa.Boolean(), nullable=False),
        sa.Column("protocol_hashes", sa.ARRAY(sa.Text()), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("study_pk")),
        sa.UniqueConstraint("slug", name=op.f("study_slug_unique")),
    )
    op.create_table(
        "action",
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("user_id", sa.BigInteger(), nullable=False),
        sa.Column("entered_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("summary", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.Column("study_id", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["study_id"], ["study.id"], name=op.f("action_study_id_fk")),
        sa.ForeignKeyConstraint(["user_id"], ["account.id"], name=op.f("action_user_id_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("action_pk")),
    )
    op.create_index(op.f("action_study_id_id_index"), "action", ["study_id", "id"], unique=False)
    op.create_table(
        "arming",
        sa.Column("station_id", sa.BigInteger(), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("ended", sa.Text(), nullable=True),
        sa.Column("study_id", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["station_id"], ["station.id"], name=op.f("arming_station_id_fk")),
        sa.ForeignKeyConstraint(["study_id"], ["study.id"], name=op.f("arming_study_id_fk")),
        sa.PrimaryKeyConstraint("station_id", name=op.f("arming_pk")),
    )
    op.create_table(
        "chamber_log",
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("step", sa.Text(), nullable=False),
        sa.Column("place", sa.Text(), nullable=True),
        sa.Column("tolerance_min", sa.BigInteger(), nullable=False),
        sa.Column("file_name", sa.Text(), nullable=False),
        sa.Column("file_sha256", sa.Text(), nullable=False),
        sa.Column("readings_sha256", sa.Text(), nullable=False),
        sa.Column("readings", sa.BigInteger(), nullable=False),
        sa.Column("first_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("last_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("clock", sa.Text(), nullable=True),
        sa.Column("study_id", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["study_id"], ["study.id"], name=op.f("chamber_log_study_id_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("chamber_log_pk")),
        sa.UniqueConstraint(
            "study_id",
            "step",
            "place",
            "file_sha256",
            name=op.f("chamber_log_study_id_step_place_file_sha256_unique"),
            postgresql_nulls_not_distinct=True,
        ),
    )
    op.create_table(
        "credential",
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("user_id", sa.BigInteger(), nullable=True),
        sa.Column("label", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=True),
        sa.ForeignKeyConstraint(["user_id"], ["account.id"], name=op.f("credential_user_id_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("credential_pk")),
        sa.UniqueConstraint("digest", name=op.f("credential_digest_unique")),
    )
    op.create_index(op.f("credential_user_id_index"), "credential", ["user_id"], unique=False)
    op.create_table(
        "dataset",
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("target", sa.Text(), nullable=False),
        sa.Column("rows", sa.BigInteger(), nullable=False),
        sa.Column("classes", postgresql.JSONB(none_as_null=True, astext_type=sa.Text()), nullable=True),
        sa.Column("streams", postgresql.JSONB(astext_type=sa.Text()), nullable=False),
        sa.Column("left_out", postgresql.JSONB(none_as_null=True, astext_type=sa.Text()), nullable=False),
        sa.Column("content_hash", sa.Text(), nullable=False),
        sa.Column("bundle_sha256", sa.Text(), nullable=False),
        sa.Column("bundle_bytes", sa.BigInteger(), nullable=False),
        sa.Column("study_id", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["study_id"], ["study.id"], name=op.f("dataset_study_id_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("dataset_pk")),
        sa.UniqueConstraint("study_id", "number", name=op.f("dataset_study_id_number_unique")),
    )
    op.create_table(
        "fruit",
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("code", sa.Text(), nullable=False),
        sa.Column("group", sa.Text(), nullable=True),
        sa.Column("batch", sa.Text(), nullable=True),
        sa.Column("grasp_order", sa.BigInteger(), nullable=True),
        sa.Column("tray", sa.Text(), nullable=True),
        sa.Column("slot", sa.BigInteger(), nullable=True),
        sa.Column("place", sa.Text(), nullable=True),
        sa.Column("stage", sa.Text(), nullable=False),
        sa.Column("inside", sa.Boolean(), nullable=False),
        sa.Column("next_step", sa.Text(), nullable=True),
        sa.Column("due_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("overdue_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("fields", postgresql.JSONB(none_as_null=True, astext_type=sa.Text()), nullable=False),
        sa.Column("attributes", postgresql.JSONB(none_as_null=True, astext_type=sa.Text()), nullable=False),
        sa.Column("hold_hours", postgresql.JSONB(none_as_null=True, astext_type=sa.Text()), nullable=False),
        sa.Column("readings", postgresql.JSONB(none_as_null=True, astext_type=sa.Text()), nullable=False),
        sa.Column("trials", postgresql.JSONB(astext_type=sa.Text()), nullable=False),
        sa.Column("deviations", postgresql.JSONB(astext_type=sa.Text()), nullable=False),
        sa.Column("version", sa.BigInteger(), nullable=False),
        sa.Column("reserved_until", sa.DateTime(timezone=True), nullable=True),
        sa.Column("study_id", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["study_id"], ["study.id"], name=op.f("fruit_study_id_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("fruit_pk")),
        sa.UniqueConstraint("study_id", "code", name=op.f("fruit_study_id_code_unique")),
    )
    op.create_index(
        "fruit_code_any_case", "fruit", ["study_id", sa.literal_column("lower(code)")], unique=False
    )
    op.create_index(op.f("fruit_study_id_id_index"), "fruit", ["study_id", "id"], unique=False)
    op.create_index(
        op.f("fruit_study_id_stage_inside_id_index"),
        "fruit",
        ["study_id", "stage", "inside", "id"],
        unique=False,
    )
    op.create_index(
        "fruit_with_deviations",
        "fruit",
        ["study_id", "id"],
        unique=False,
        postgresql_where=sa.text("deviations <> '[]'"),
    )
    op.create_table(
        "member",
        sa.Column("study_id", sa.BigInteger(), nullable=False),
        sa.Column("user_id", sa.BigInteger(), nullable=False),
        sa.Column("blind", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["study_id"], ["study.id"], name=op.f("member_study_id_fk")),
        sa.ForeignKeyConstraint(["user_id"], ["account.id"], name=op.f("member_user_id_fk")),
        sa.PrimaryKeyConstraint("study_id", "user_id", name=op.f("member_pk")),
    )
    op.create_table(
        "trial",
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("captured_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("signals_sha256", sa.Text(), nullable=False),
        sa.Column("layout", postgresql.JSONB(astext_type=sa.Text()), nullable=False),
        sa.Column("details", postgresql.JSONB(none_as_null=True, astext_type=sa.Text()), nullable=False),
        sa.Column("fields", postgresql.JSONB(none_as_null=True, astext_type=sa.Text()), nullable=False),
        sa.Column("study_id", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["study_id"], ["study.id"], name=op.f("trial_study_id_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("trial_pk")),
    )
    op.create_table(
        "upload",
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("user_id", sa.BigInteger(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("study_id", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["study_id"], ["study.id"], name=op.f("upload_study_id_fk")),
        sa.ForeignKeyConstraint(["user_id"], ["account.id"], name=op.f("upload_user_id_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("upload_pk")),
    )
    op.create_table(
        "dataset_row",
        sa.Column("dataset_id", sa.BigInteger(), nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("fruit_id", sa.BigInteger(), nullable=False),
        sa.Column("code", sa.Text(), nullable=False),
        sa.Column("label", sa.Text(), nullable=False),
        sa.Column("split", sa.Text(), nullable=True),
        sa.Column("group", sa.Text(), nullable=True),
        sa.Column("batch", sa.Text(), nullable=True),
        sa.Column("day", sa.Text(), nullable=True),
        sa.Column("trial_ids", sa.ARRAY(sa.BigInteger()), nullable=False),
        sa.ForeignKeyConstraint(["dataset_id"], ["dataset.id"], name=op.f("dataset_row_dataset_id_fk")),
        sa.ForeignKeyConstraint(["fruit_id"], ["fruit.id"], name=op.f("dataset_row_fruit_id_fk")),
        sa.PrimaryKeyConstraint("dataset_id", "number", name=op.f("dataset_row_pk")),
    )
    op.create_index(op.f("dataset_row_fruit_id_index"), "dataset_row", ["fruit_id"], unique=False)
    op.create_table(
        "event",
        sa.Column("fruit_id", sa.BigInteger(), nullable=False),
        sa.Column("seq", sa.BigInteger(), nullable=False),
        sa.Column("action_id", sa.BigInteger(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("step", sa.Text(), nullable=True),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("protocol_version", sa.BigInteger(), nullable=False),
        sa.Column("data", postgresql.JSONB(none_as_null=True, astext_type=sa.Text()), nullable=False),
        sa.Column("explains", sa.ARRAY(sa.Text()), nullable=False),
        sa.ForeignKeyConstraint(["action_id"], ["action.id"], name=op.f("event_action_id_fk")),
        sa.ForeignKeyConstraint(["fruit_id"], ["fruit.id"], name=op.f("event_fruit_id_fk")),
        sa.PrimaryKeyConstraint("fruit_id", "seq", name=op.f("event_pk")),
    )
    op.create_index(op.f("event_action_id_index"), "event", ["action_id"], unique=False)
    op.create_index(
        "event_of_trial",
        "event",
        [sa.literal_column("(data ->> 'trial')")],
        unique=False,
        postgresql_where=sa.text("kind = 'captured'"),
    )
    op.create_table(
        "grasp",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("station_id", sa.BigInteger(), nullable=False),
        sa.Column("fruit_id", sa.BigInteger(), nullable=True),
        sa.Column("user_id", sa.BigInteger(), nullable=False),
        sa.Column("step", sa.Text(), nullable=False),
        sa.Column("position", sa.BigInteger(), nullable=False),
        sa.Column("settings", postgresql.JSONB(none_as_null=True, astext_type=sa.Text()), nullable=False),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("detail", sa.Text(), nullable=True),
        sa.Column("requested_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("deadline", sa.DateTime(timezone=True), nullable=False),
        sa.Column("claimed_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("squeeze_seq", sa.BigInteger(), nullable=True),
        sa.Column("trial_id", sa.BigInteger(), nullable=True),
        sa.Column("sorting", sa.Boolean(), nullable=False),
        sa.Column("bin", sa.Text(), nullable=True),
        sa.Column("study_id", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["fruit_id"], ["fruit.id"], name=op.f("grasp_fruit_id_fk")),
        sa.ForeignKeyConstraint(["station_id"], ["station.id"], name=op.f("grasp_station_id_fk")),
        sa.ForeignKeyConstraint(["study_id"], ["study.id"], name=op.f("grasp_study_id_fk")),
        sa.ForeignKeyConstraint(["trial_id"], ["trial.id"], name=op.f("grasp_trial_id_fk")),
        sa.ForeignKeyConstraint(["user_id"], ["account.id"], name=op.f("grasp_user_id_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("grasp_pk")),
    )
    op.create_index(
        "grasp_one_at_a_time",
        "grasp",
        ["station_id"],
        unique=True,
        postgresql_where=sa.text("status IN ('requested', 'claimed', 'closing', 'holding', 'opening')"),
    )
    op.create_index(
        op.f("grasp_station_id_requested_at_index"), "grasp", ["station_id", "requested_at"], unique=False
    )
    op.create_index(
        op.f("grasp_study_id_requested_at_index"), "grasp", ["study_id", "requested_at"], unique=False
    )
    op.create_index(op.f("grasp_trial_id_index"), "grasp", ["trial_id"], unique=False)
    op.create_table(
        "run",
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("dataset_id", sa.BigInteger(), nullable=False),
        sa.Column("recipe", postgresql.JSONB(none_as_null=True, astext_type=sa.Text()), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("cancelled", sa.Boolean(), nullable=False),
        sa.Column("study_id", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["dataset_id"], ["dataset.id"], name=op.f("run_dataset_id_fk")),
        sa.ForeignKeyConstraint(["study_id"], ["study.id"], name=op.f("run_study_id_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("run_pk")),
    )
    op.create_index(op.f("run_dataset_id_index"), "run", ["dataset_id"], unique=False)
    op.create_index(op.f("run_study_id_id_index"), "run", ["study_id", "id"], unique=False)
    op.create_table(
        "analysis",
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("run_id", sa.BigInteger(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("model", sa.Text(), nullable=True),
        sa.Column("subject", sa.BigInteger(), nullable=True),
        sa.Column("result", postgresql.JSONB(none_as_null=True, astext_type=sa.Text()), nullable=True),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("starts", sa.BigInteger(), nullable=False),
        sa.Column("error", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["run_id"], ["run.id"], name=op.f("analysis_run_id_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("analysis_pk")),
        sa.UniqueConstraint(
            "run_id",
            "kind",
            "model",
            "subject",
            name=op.f("analysis_run_id_kind_model_subject_unique"),
            postgresql_nulls_not_distinct=True,
        ),
    )
    op.create_table(
        "fit",
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("run_id", sa.BigInteger(), nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("split", sa.BigInteger(), nullable=False),
        sa.Column("epochs", sa.BigInteger(), nullable=False),
        sa.Column("history", postgresql.JSONB(astext_type=sa.Text()), nullable=False),
        sa.Column("scores", postgresql.JSONB(none_as_null=True, astext_type=sa.Text()), nullable=True),
        sa.Column("outputs_sha256", sa.Text(), nullable=True),
        sa.Column("model_sha256", sa.Text(), nullable=True),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("starts", sa.BigInteger(), nullable=False),
        sa.Column("error", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["run_id"], ["run.id"], name=op.f("fit_run_id_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("fit_pk")),
        sa.UniqueConstraint("run_id", "model", "split", name=op.f("fit_run_id_model_split_unique")),
    )
    op.create_table(
        "model_in_service",
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("fit_id", sa.BigInteger(), nullable=False),
        sa.Column("sure_from", sa.Double(), nullable=False),
        sa.Column("since", sa.DateTime(timezone=True), nullable=False),
        sa.Column("study_id", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["fit_id"], ["fit.id"], name=op.f("model_in_service_fit_id_fk")),
        sa.ForeignKeyConstraint(["study_id"], ["study.id"], name=op.f("model_in_service_study_id_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("model_in_service_pk")),
        sa.UniqueConstraint("study_id", name=op.f("model_in_service_study_id_unique")),
    )
    op.create_table(
        "prediction",
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("fit_id", sa.BigInteger(), nullable=False),
        sa.Column("sure_from", sa.Double(), nullable=False),
        sa.Column("trial_id", sa.BigInteger(), nullable=True),
        sa.Column("asked_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("streams", postgresql.JSONB(none_as_null=True, astext_type=sa.Text()), nullable=True),
        sa.Column("verdict", postgresql.JSONB(none_as_null=True, astext_type=sa.Text()), nullable=True),
        sa.Column("study_id", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["fit_id"], ["fit.id"], name=op.f("prediction_fit_id_fk")),
        sa.ForeignKeyConstraint(["study_id"], ["study.id"], name=op.f("prediction_study_id_fk")),
        sa.ForeignKeyConstraint(["trial_id"], ["trial.id"], name=op.f("prediction_trial_id_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("prediction_pk")),
    )
    op.create_index(op.f("prediction_trial_id_index"), "prediction", ["trial_id"], unique=False)
