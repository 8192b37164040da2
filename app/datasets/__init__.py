"""Frozen selections of trials, and bundles in and out."""
