"""A study's values may have any name, and a bundle's columns may not."""

from collections.abc import Container, Iterable, Sequence

from ml.bundle.limits import MAX_NAME_CHARS


def column_names(names: Sequence[str]) -> dict[str, str]:
    """A name that a bundle can take stays as it is. "Brix/acid" becomes "Brix_acid"."""
    columns = {name: name for name in names if _fitted(name) == name}
    for name in names:
        if name not in columns:
            columns[name] = unused(_fitted(name), columns.values())
    return dict(sorted(columns.items(), key=lambda pair: pair[1]))


def unused(name: str, taken: Container[str]) -> str:
    candidate, number = name, 1
    while candidate in taken:
        suffix = f"_{(number := number + 1)}"
        candidate = name[: MAX_NAME_CHARS - len(suffix)] + suffix
    return candidate


class Namer:
    """Hands out names, each only once."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)

    def __call__(self, name: str) -> str:
        self._taken.add(name := unused(name, self._taken))
        return name


def _fitted(name: str) -> str:
    return "".join(
        char if char.isprintable() and char not in "/\\" else "_" for char in name[:MAX_NAME_CHARS]
    )
