"""Makes the key of a new step, field or factor from its label, so that nobody has to invent one."""

import re
import unicodedata
from collections.abc import Container
from itertools import count

# Leaves room within a key's 48 characters for a number that tells two alike apart.
_LONGEST_STEM = 40


def as_words(text: str) -> str:
    spelt = unicodedata.normalize("NFKD", text.replace("%", " pct ").casefold()).replace("μ", "u")
    unaccented = "".join(letter for letter in spelt if not unicodedata.combining(letter))
    return "_".join(re.findall(r"[a-z0-9]+", unaccented))


def new_key(label: str, noun: str, taken: Container[str]) -> str:
    """The noun stands in where the label does not start with a Latin letter."""
    words = as_words(label)
    stem = (words if words[:1].isalpha() else f"{noun}_{words}")[:_LONGEST_STEM].rstrip("_")
    candidates = (stem if number == 1 else f"{stem}_{number}" for number in count(1))
    return next(key for key in candidates if key not in taken)
