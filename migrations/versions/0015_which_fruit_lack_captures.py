"""Which fruit lack captures"""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"

_LISTED = (
    'id, study_id, code, "group", batch, grasp_order, tray, place, stage, inside, next_step, due_at, '
    "overdue_at, fields, trials, deviations, lacks_captures"
)
_NOTE_CHANGED_FRUIT = f"""
CREATE OR REPLACE FUNCTION note_changed_fruit() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO fruit_tally
    SELECT study_id, stage, inside, "group" IS NULL, deviations <> '[]', sum(sign), sum(sign * version)
    FROM (SELECT *, -1 AS sign FROM earlier UNION ALL SELECT *, 1 FROM later) AS changes
    GROUP BY 1, 2, 3, 4, 5 HAVING (sum(sign), sum(sign * version)) <> (0, 0);
    INSERT INTO former_fruit (replaced_by, {_LISTED})
    SELECT pg_current_xact_id()::text::bigint, {_LISTED} FROM earlier;
    RETURN NULL;
END $$
"""
_MARK_THOSE_THAT_LACK_NONE = """
WITH wanted AS MATERIALIZED (
    SELECT study.id AS study_id, step -> 'only_for' AS only_for,
        jsonb_build_array(jsonb_build_object('step', step -> 'key', 'position', at, 'good', true)) AS trial
    FROM study JOIN protocol ON sha256 = protocol_hashes[cardinality(protocol_hashes)],
        jsonb_array_elements(body -> 'steps') AS step, generate_series(1, (step ->> 'positions')::int) AS at
    WHERE step ->> 'kind' = 'capture'
)
UPDATE {table} AS one SET lacks_captures = false WHERE stage = 'withdrawn' OR NOT EXISTS (
    SELECT FROM wanted WHERE wanted.study_id = one.study_id AND NOT trials @> trial
    AND (only_for = '[]' OR only_for ?| string_to_array("group", '/'))
)
"""


def upgrade() -> None:
    op.execute("ALTER TABLE fruit DISABLE TRIGGER note_changed_fruit")
    for table in ("fruit", "former_fruit"):
        op.add_column(table, sa.Column("lacks_captures", sa.Boolean(), nullable=False, server_default="true"))
        op.alter_column(table, "lacks_captures", server_default=None)
        op.execute(_MARK_THOSE_THAT_LACK_NONE.format(table=table))
    op.execute(_NOTE_CHANGED_FRUIT)
    op.execute("ALTER TABLE fruit ENABLE TRIGGER note_changed_fruit")
    op.create_index("fruit_lacking", "fruit", ["study_id", "id"], postgresql_where=sa.text("lacks_captures"))
    op.execute("ANALYZE fruit")
