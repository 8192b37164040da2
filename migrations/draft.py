"""Drafts the next migration from the models: `uv run python -m migrations.draft "What it does"`."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from alembic import command

from app.runtime.cluster import database_url
from app.runtime.schema import alembic_config, transaction

if __name__ == "__main__":
    number = len(list((Path(__file__).parent / "versions").glob("*.py"))) + 1
    with TemporaryDirectory() as folder, database_url(Path(folder)) as url, transaction(url) as work:
        command.revision(alembic_config(work.db.connection()), sys.argv[1], True, rev_id=f"{number:04}")
