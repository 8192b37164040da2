"""A dataset row's position"""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("dataset_row", sa.Column("position", sa.Text(), nullable=True))
