"""Spreadsheets in and out: fruit, and the values of record steps."""
