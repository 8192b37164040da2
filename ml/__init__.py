"""Arrays in; models, metrics and attributions out. No database and no web."""
