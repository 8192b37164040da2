"""Chance, from a seed: which group a fruit is in, and when its turn at the gripper comes."""
