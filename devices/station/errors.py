class StationError(Exception):
    """Its text is one line for whoever started the station."""
