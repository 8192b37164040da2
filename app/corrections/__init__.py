"""Puts mistakes right by adding events. Nothing is erased."""
