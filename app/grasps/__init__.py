"""A grasp's way from the operator's click to a stored trial."""
