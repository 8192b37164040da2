"""The HTTP edge and the page frame."""
