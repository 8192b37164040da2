"""Files that wait between a preview and its import."""
