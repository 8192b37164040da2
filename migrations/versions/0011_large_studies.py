"""Indexes for large studies, and what triggers keep beside each fruit for lists and counts"""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0011"
down_revision = "0010"

_LISTED = (
    'id, study_id, code, "group", batch, grasp_order, tray, place, stage, inside, next_step, due_at, '
    "overdue_at, fields, trials, deviations"
)
_TALLY = """
    INSERT INTO fruit_tally
    SELECT study_id, stage, inside, "group" IS NULL, deviations <> '[]', sum(sign), sum(sign * version)
    FROM ({rows}) AS changes GROUP BY 1, 2, 3, 4, 5
"""
_VALUES = """
    INSERT INTO fruit_value SELECT study_id, key, sort_key(value), id FROM {rows}, jsonb_each(fields)
    WHERE value <> 'null'
"""
_BEFORE_AND_AFTER = "SELECT *, -1 AS sign FROM earlier UNION ALL SELECT *, 1 FROM later"

_FUNCTIONS = [
    """
    CREATE FUNCTION trigrams(code text) RETURNS tsvector LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
    DECLARE parts text[];
    BEGIN
        FOR start IN 1..length(code) LOOP
            parts[start] := substr(code, start, 3);
        END LOOP;
        RETURN array_to_tsvector(parts);
    END $$
    """,
    # An index has no room for a long note.
    """
    CREATE FUNCTION sort_key(value jsonb) RETURNS jsonb LANGUAGE sql STABLE PARALLEL SAFE AS $$
        SELECT CASE
            WHEN jsonb_typeof(value) IN ('string', 'array') THEN to_jsonb(left(value #>> '{}', 100))
            ELSE nullif(value, 'null')
        END
    $$
    """,
    f"""
    CREATE FUNCTION note_new_fruit() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
        {_TALLY.format(rows="SELECT *, 1 AS sign FROM later")};
        {_VALUES.format(rows="later")};
        RETURN NULL;
    END $$
    """,
    f"""
    CREATE FUNCTION note_changed_fruit() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
        {_TALLY.format(rows=_BEFORE_AND_AFTER)} HAVING (sum(sign), sum(sign * version)) <> (0, 0);
        INSERT INTO former_fruit (replaced_by, {_LISTED})
        SELECT pg_current_xact_id()::text::bigint, {_LISTED} FROM earlier;
        RETURN NULL;
    END $$
    """,
    # Its plan is kept, and must still be good when the table has grown a thousandfold.
    f"""
    CREATE FUNCTION note_changed_values() RETURNS trigger LANGUAGE plpgsql SET enable_seqscan = off AS $$
    DECLARE was record;
    BEGIN
        FOR was IN SELECT * FROM jsonb_each(OLD.fields) WHERE value IS DISTINCT FROM NEW.fields -> key LOOP
            DELETE FROM fruit_value
            WHERE (study_id, key, value, fruit_id) = (OLD.study_id, was.key, sort_key(was.value), OLD.id);
        END LOOP;
        {_VALUES.format(rows="(SELECT NEW.*) AS later")} AND value IS DISTINCT FROM OLD.fields -> key;
        RETURN NULL;
    END $$
    """,
]
_TRIGGERS = [
    "note_new_fruit AFTER INSERT ON fruit REFERENCING NEW TABLE AS later FOR EACH STATEMENT",
    "note_changed_fruit AFTER UPDATE ON fruit "
    "REFERENCING OLD TABLE AS earlier NEW TABLE AS later FOR EACH STATEMENT",
    "note_changed_values AFTER UPDATE ON fruit FOR EACH ROW WHEN (OLD.fields <> NEW.fields)",
]


def upgrade() -> None:
    for function in _FUNCTIONS:
        op.execute(function)
    _create_tables()
    for trigger in _TRIGGERS:
        op.execute(f"CREATE TRIGGER {trigger} EXECUTE FUNCTION {trigger.split()[0]}()")
    op.execute(_TALLY.format(rows="SELECT *, 1 AS sign FROM fruit"))
    op.execute(_VALUES.format(rows="fruit"))
    op.create_primary_key("fruit_value_pk", "fruit_value", ["study_id", "key", "value", "fruit_id"])
    _create_indexes()
    for table in ("fruit", "fruit_value", "former_fruit"):
        # By default, a new study would be unknown to the planner until it made up a tenth of the lab.
        op.execute(
            f"ALTER TABLE {table} SET (autovacuum_analyze_scale_factor = 0.002, "
            "autovacuum_analyze_threshold = 500)"
        )
        op.execute(f"ANALYZE {table}")


def _create_tables() -> None:
    op.create_table(
        "fruit_tally",
        sa.Column("study_id", sa.BigInteger(), nullable=False, index=True),
        sa.Column("stage", sa.Text(), nullable=False),
        *(sa.Column(name, sa.Boolean(), nullable=False) for name in ("inside", "ungrouped", "deviating")),
        *(sa.Column(name, sa.BigInteger(), nullable=False) for name in ("fruit", "events")),
    )
    op.create_table(
        "fruit_value",
        sa.Column("study_id", sa.BigInteger(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("value", postgresql.JSONB(), nullable=False),
        sa.Column("fruit_id", sa.BigInteger(), nullable=False),
    )
    op.execute(f"CREATE TABLE former_fruit AS SELECT {_LISTED} FROM fruit WITH NO DATA")
    for name in ("id", "study_id", "code", "stage", "inside", "fields", "trials", "deviations"):
        op.alter_column("former_fruit", name, nullable=False)
    op.execute(
        "ALTER TABLE former_fruit ADD number bigserial CONSTRAINT former_fruit_pk PRIMARY KEY, "
        "ADD replaced_by bigint NOT NULL, ADD replaced_at timestamptz NOT NULL DEFAULT now()"
    )
    op.create_index("former_fruit_replaced_by_index", "former_fruit", ["replaced_by"])


def _create_indexes() -> None:
    op.drop_index("fruit_study_id_stage_inside_id_index", "fruit")
    op.create_index("fruit_by_stage", "fruit", ["study_id", "stage", "id", "inside"])
    op.create_index("fruit_by_group", "fruit", ["study_id", "group", "id"])
    op.create_index("fruit_by_next_step", "fruit", ["study_id", "next_step", "id"])
    op.create_index("fruit_inside", "fruit", ["study_id", "id"], postgresql_where=sa.text("inside"))
    op.create_index(
        "fruit_in_line",
        "fruit",
        ["study_id", "next_step", "grasp_order"],
        postgresql_where=sa.text("grasp_order IS NOT NULL"),
    )
    for name in ("batch", "grasp_order", "tray", "place", "due_at", "overdue_at"):
        is_set = sa.text(f"{name} IS NOT NULL")
        op.create_index(f"fruit_by_{name}", "fruit", ["study_id", name, "id"], postgresql_where=is_set)
    op.create_index(
        "fruit_on_trays",
        "fruit",
        ["study_id", sa.literal_column("length(tray)"), "tray"],
        postgresql_where=sa.text("tray IS NOT NULL AND stage NOT IN ('done', 'withdrawn')"),
    )
    op.create_index(
        "fruit_code_parts",
        "fruit",
        [sa.literal_column("trigrams(lower(code))")],
        postgresql_using="gin",
        postgresql_with={"gin_pending_list_limit": 256},
    )
    op.create_index(
        "reference_grasp", "grasp", ["study_id", "requested_at"], postgresql_where=sa.text("fruit_id IS NULL")
    )
