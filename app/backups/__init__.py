"""Backups of the whole lab, their restoring, and the check of every stored hash."""
