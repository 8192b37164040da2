import psycopg
import pytest
from sqlalchemy import func, select

from app.core.database import connect


@pytest.mark.parametrize("trusted_s", [0, 60], ids=["rested", "just used"])
def test_the_pool_replaces_a_connection_that_the_database_has_ended(database_url, monkeypatch, trusted_s):
    monkeypatch.setattr("app.core.database._TRUSTED_S", trusted_s)
    engine = connect(database_url)

    def backend():
        with engine.connect() as db:
            assert not db.connection.driver_connection.autocommit
            return db.scalar(select(func.pg_backend_pid()))

    first = backend()
    assert backend() == first
    with psycopg.connect(database_url) as other:
        other.execute("SELECT pg_terminate_backend(%s, 10000)", [first])
    assert backend() != first
    engine.dispose()
