"""Captured signals, which never change."""
