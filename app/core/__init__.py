"""What every noun builds on: the database, errors, and who is calling."""
