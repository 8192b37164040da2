"""A run's tables and figures, for its page and for downloading."""
