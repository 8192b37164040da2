import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import text
from sqlalchemy.exc import IntegrityError

from app.runtime.errors import StartupError
from app.runtime.schema import migrated
from migrations.tables import METADATA, is_ours


def test_the_migrations_build_what_the_models_declare(lab):
    with lab.transaction() as work:
        context = MigrationContext.configure(work.db.connection(), opts={"include_name": is_ours})
        assert compare_metadata(context, METADATA) == []


@pytest.mark.parametrize(
    "table", ["action", "blob_part", "dataset", "dataset_row", "event", "protocol", "trial"]
)
def test_history_cannot_be_rewritten(lab, table):
    column = METADATA.tables[table].columns[0].name
    for sql in (
        f"UPDATE {table} SET {column} = {column}",
        f"DELETE FROM {table}",
        f"TRUNCATE {table} CASCADE",
    ):
        with lab.app.state.lab.session() as db, pytest.raises(IntegrityError, match="append-only"):
            db.execute(text(sql))


@pytest.mark.parametrize("url", ["lab.db", "postgresql://lab@127.0.0.1:port/lab"])
def test_a_malformed_database_url_says_what_it_should_look_like(url):
    with pytest.raises(StartupError, match="must look like postgresql://"):
        migrated(url)
