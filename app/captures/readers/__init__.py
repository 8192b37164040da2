"""A reader for each kind of file. `app.captures.reading` chooses among them."""
