"""Protocols as data: groups, steps and fields."""
