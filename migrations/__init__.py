"""Alembic's history: the only thing that creates or changes tables."""
