"""Weights from a station's balance, for the forms that take grams."""
