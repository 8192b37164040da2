"""Trials that were recorded elsewhere: arrays over REST, and a lab's folder of CSV files."""
