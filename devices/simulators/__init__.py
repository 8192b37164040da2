"""Stand-ins that speak the real bytes, and the imagined fruit between their fingers."""
