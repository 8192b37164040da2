"""Parsers of the binary files that instruments save. A station does not need them."""
