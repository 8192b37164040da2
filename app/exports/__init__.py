"""A dataset in each of the formats that it downloads in."""
