"""A study in numbers, by group."""
