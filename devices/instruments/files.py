"""What the instruments' files have in common."""

SIMULATOR = "fruitlab simulator"
"""A simulated file holds these words as its comment or its camera's model."""


class BadFile(Exception):
    """The message names the cause, for the person who gave the file."""


def padded_text(data: bytes) -> str:
    """A field of fixed width, in which whatever follows the first NUL is left over from memory."""
    return "".join(filter(str.isprintable, data.partition(b"\0")[0].decode("cp1252", "replace"))).strip()
