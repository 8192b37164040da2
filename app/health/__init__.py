"""What an admin must keep an eye on: backups, disk space, workers and stations."""
