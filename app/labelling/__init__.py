"""The bench: readings, blind or not, their photos, and whether two readers agree."""
