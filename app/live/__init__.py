"""News for open pages and waiting stations, over LISTEN/NOTIFY."""
