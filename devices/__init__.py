"""Drivers, their wire-level simulators, and the station that runs a rig."""
