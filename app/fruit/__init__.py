"""Fruit: append-only events, the rules that replay them, and the state that results."""
