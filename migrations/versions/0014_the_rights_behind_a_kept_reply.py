"""The rights behind a kept reply"""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    for name, kind in (("roles", sa.Text), ("study_ids", sa.BigInteger), ("sighted_ids", sa.BigInteger)):
        op.add_column(
            "kept_reply", sa.Column(name, postgresql.ARRAY(kind), nullable=False, server_default="{}")
        )
