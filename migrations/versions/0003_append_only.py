"""History is appended and never rewritten, whatever a program or a person at a prompt may try."""

from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.execute(
        """
        CREATE FUNCTION refuse_rewrite() RETURNS trigger LANGUAGE plpgsql AS $$
        BEGIN
            RAISE EXCEPTION 'The table % is append-only.', TG_TABLE_NAME USING ERRCODE = 'restrict_violation';
        END $$
        """
    )
    for table in ("action", "blob_part", "dataset", "dataset_row", "event", "protocol", "trial"):
        op.execute(
            f"CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON {table} "
            "FOR EACH STATEMENT EXECUTE FUNCTION refuse_rewrite()"
        )
    # Compressing signals and weights costs far more time than the little space that it saves.
    op.execute("ALTER TABLE blob_part ALTER data SET STORAGE EXTERNAL")
