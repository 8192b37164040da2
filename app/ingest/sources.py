"""Where a file's fruit and label can come from, and which of these a folder most likely means."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import takewhile

from app.core.errors import Refusal
from app.ingest.labels import LabelSheet, stem_of
from app.sheets.headings import LIKELY_CODES, NAMES, Use, words_of

SHEET = "sheet:"
_MOST_PARTS = 8
_MOST_NUMBERED_CLASSES = 20
# A column `fruit` with fewer values than this names species.
_LEAST_CODES = 10
_LABELS = ("label", "class", "target", "y", "category", "grade")
_NO_LABELS = re.compile(r".*\b(split|set|fold|date|time|rows|notes?|comments?|repeat|trial|operator)\b.*")


class Sources:
    """Each gives a text for every file, in the order of `names`. It is blank where there is none."""

    def __init__(self, names: Sequence[str], sheets: Sequence[LabelSheet]) -> None:
        paths = [stem_of(name).split("/") for name in names]
        levels = zip(*(path[:-1] for path in paths), strict=False)
        shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
        parts = [re.findall(r"[^\s_]+" if "_" in path[-1] else r"[^\s_-]+", path[-1]) for path in paths]
        self.texts = {"name": [path[-1] for path in paths]}
        if any(len(path) > shared + 1 for path in paths):
            self.texts["path"] = ["/".join(path[shared:]) for path in paths]
            self.texts["folder"] = ["".join(path[shared:-1][-1:]) for path in paths]
        most = min(max(map(len, parts), default=0), _MOST_PARTS)
        for at in range(most if most > 1 else 0):
            self.texts[f"part:{at + 1}"] = ["".join(own[at : at + 1]) for own in parts]
        self.cells: dict[str, list[str | float]] = {}
        """By heading: the sheets' values, with their numbers as numbers."""
        for sheet in sheets:
            for heading, texts in sheet.texts.items():
                shown = self.texts.setdefault(SHEET + heading, [""] * len(names))
                cells = self.cells.setdefault(heading, [""] * len(names))
                for at, name in enumerate(names):
                    if (row := sheet.row_of.get(name)) is not None and not shown[at]:
                        shown[at], cells[at] = texts[row], sheet.values[heading][row]

    def of(self, source: str, option: str) -> list[str]:
        if source not in self.texts:
            raise Refusal(f"“{source}” is none of: {', '.join(self.texts)}.", field=option)
        return self.texts[source]

    def labels(self, source: str) -> Sequence[str | float]:
        """A few whole numbers that repeat are classes. `Soft` and `soft` are one, as it is mostly spelt."""
        typed = [text.strip() for text in self.of(source, "label")]
        spellings = {text.casefold(): text for text, _ in reversed(Counter(typed).most_common())}
        texts = [spellings[text.casefold()] for text in typed]
        cells = self.cells[source.removeprefix(SHEET)] if source.startswith(SHEET) else []
        numbers = [cell for cell in cells if isinstance(cell, float)]
        are_few = len(set(numbers)) <= min(_MOST_NUMBERED_CLASSES, len(numbers) / 2)
        return texts if are_few and all(number.is_integer() for number in numbers) else cells

    def likely_label(self) -> str:
        columns = {SHEET + heading: words_of(heading) for heading in self.cells}
        named = [source for source, words in columns.items() if words in _LABELS]
        unnamed = [
            source
            for source, words in columns.items()
            if not (_NO_LABELS.fullmatch(words) or words in NAMES[Use.CODE] or words in LIKELY_CODES)
        ]
        unnamed.sort(key=lambda one: self.texts[one].count("") > len(self.texts[one]) / 10)
        parts = [source for source in self.texts if source.startswith("part:")]
        # A class is a word more often than a repeat's number is, and there are fewer of them than of fruit.
        parts.sort(key=lambda one: (all(map(str.isdecimal, self.texts[one])), self._count(one)))
        return next((one for one in (*named, *unnamed, "folder", *parts) if self._count(one) > 1), "name")

    def likely_fruit(self, label: str) -> str:
        """Taking the repeats of one fruit for several fruit would flatter every model."""
        columns = {SHEET + heading: words_of(heading) for heading in self.cells}
        named = [source for source, words in columns.items() if words in NAMES[Use.CODE]]
        likely = [
            one
            for one, words in columns.items()
            if words in LIKELY_CODES and self._count(one) >= _LEAST_CODES
        ]
        repeated = [
            source
            for source, texts in self.texts.items()
            if (source.startswith("part:") or source == "folder")
            and all(re.fullmatch(r"\D+\d+" if source != "part:1" else r"\D*\d+", text) for text in texts)
            and self._count(label) < self._count(source) < len(texts)
            and self._has_one_label(texts, label)
        ]
        is_unique = self._count("name") == len(self.texts["name"]) or "path" not in self.texts
        others = (source for source in (*named, *likely, *repeated) if source != label)
        return next(others, "name" if is_unique else "path")

    def _count(self, source: str) -> int:
        return len(set(self.texts.get(source, ())) - {""})

    def _has_one_label(self, codes: Sequence[str], label: str) -> bool:
        labels = defaultdict(set)
        for code, text in zip(codes, self.of(label, "label"), strict=True):
            labels[code].add(text)
        return all(len(own - {""}) <= 1 for own in labels.values())


def described(source: str) -> str:
    kind, _, which = source.partition(":")
    return {
        "name": "The file's name",
        "path": "Its subfolder and name",
        "folder": "Its subfolder",
        "part": f"Part {which} of its name",
        "sheet": f"The sheet's “{which}”",
    }[kind]
