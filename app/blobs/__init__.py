"""Bytes of any size in PostgreSQL, addressed by their SHA-256."""
