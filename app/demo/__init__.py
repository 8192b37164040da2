"""A simulated lab to look around in."""
