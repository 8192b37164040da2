"""A model in service, and what it says of each new grasp."""
