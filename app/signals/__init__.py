"""Signals across trials: how groups differ, which trials stand out, and whether a rig drifts."""
