"""Run by `app.runtime.schema`, on a connection whose transaction it commits."""

from alembic import context

from migrations.tables import METADATA, is_ours

context.configure(
    connection=context.config.attributes["connection"], target_metadata=METADATA, include_name=is_ours
)
context.run_migrations()
