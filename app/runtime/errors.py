class StartupError(Exception):
    """Something needed could not start. The message is one line, fit to show as it is."""
