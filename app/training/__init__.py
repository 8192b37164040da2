"""Runs: queued in the web server, fitted in workers, read in the browser."""
