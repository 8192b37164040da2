"""The processes of a lab: its private PostgreSQL server and the supervised children."""
