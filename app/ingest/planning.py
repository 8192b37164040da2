"""What importing a folder would do. A bad file is reported, and costs the others nothing."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from app.captures.mapping import shown_uses
from app.core.text import plural, some_of
from app.ingest.folder import Folder, Look
from app.ingest.labels import LabelSheet, read_sheet
from app.ingest.schemas import FileOutcome, FolderOptions, FolderReport
from app.ingest.sources import SHEET, Sources, described
from ml.bundle.limits import MAX_CODE_CHARS


class Plan:
    def __init__(self, folder: Folder, options: FolderOptions) -> None:
        self.looks = folder.looks(options)
        self.outcomes = {name: _outcome(name, look) for name, look in self.looks.items()}
        sheets = {
            name: sheet
            for name in self.looks
            if self.outcomes[name].status == "labels"
            and (sheet := read_sheet(folder.data_of(name), folder.finder, options))
        }
        for name, sheet in sheets.items():
            if sheet.strays:
                self.outcomes[
                    name
                ].message = f"The folder has no file for {plural(sheet.strays, 'row')} of it."
        # Files that have a question yet to answer have their say in the defaults too.
        names = [
            name for name, look in self.looks.items() if not look.is_sheet and (look.streams or look.asks)
        ]
        self._sources, self._row_of = (
            Sources(names, list(sheets.values())),
            {n: at for at, n in enumerate(names)},
        )
        self.label_from = options.label or self._sources.likely_label()
        self.fruit_from = options.fruit or self._sources.likely_fruit(self.label_from)
        self._name_fruit(list(sheets.values()))
        self._refuse_unlike()
        self._refuse_copies()

    @property
    def ready(self) -> list[FileOutcome]:
        return [one for one in self.outcomes.values() if one.status == "ready"]

    @property
    def streams(self) -> list[str]:
        return list(dict.fromkeys(stream for one in self.ready for stream in one.streams))

    def other_columns(self) -> dict[str, list[str | float]]:
        """The sheets' further values, for the files that are ready."""
        rows = [self._row_of[one.name] for one in self.ready]
        return {
            heading: [cells[row] for row in rows]
            for heading, cells in self._sources.cells.items()
            if SHEET + heading not in (self.fruit_from, self.label_from)
        }

    def report(self) -> FolderReport:
        ready = self.ready
        return FolderReport(
            trials=len(ready),
            fruit=len({one.fruit for one in ready}),
            labels=_in_words([one.label for one in ready]),
            fruit_from=self.fruit_from,
            label_from=self.label_from,
            sources={
                source: f"{described(source)}, as {example:.40}" if example else described(source)
                for source, texts in self._sources.texts.items()
                for example in [next(filter(None, texts), "")]
            },
            columns=shown_uses(look.columns for look in self.looks.values()),
            files=list(self.outcomes.values()),
        )

    def _name_fruit(self, sheets: Sequence[LabelSheet]) -> None:
        codes, labels = self._sources.of(self.fruit_from, "fruit"), self._sources.labels(self.label_from)
        are_numbers = any(isinstance(label, float) for label in labels)
        for one in self.ready:
            code, label = codes[self._row_of[one.name]].strip(), labels[self._row_of[one.name]]
            if doubts := [sheet.doubts[one.name] for sheet in sheets if one.name in sheet.doubts]:
                _refuse(one, doubts[0])
            elif not code:
                _refuse(one, f"{described(self.fruit_from)} gives it no fruit.")
            elif len(code) > MAX_CODE_CHARS:
                _refuse(
                    one, f"A fruit's code may have {MAX_CODE_CHARS} characters, and this has {len(code)}."
                )
            elif are_numbers and isinstance(label, str) and label:
                _refuse(one, f"Its label “{label:.40}” is no number, as the others are.")
            else:
                one.fruit, one.label = code, None if label == "" else label
                one.message = "It has no label, so datasets leave it out." * (label == "")

    def _refuse_unlike(self) -> None:
        """Most files set the standard, and not the first, which may be the odd one."""
        ready, widths = self.ready, defaultdict[str, Counter[int]](Counter)
        for one in ready:
            for stream, (_, width) in one.streams.items():
                widths[stream][width] += 1
        usual = {stream for stream, counts in widths.items() if counts.total() * 2 > len(ready)}
        for one in ready:
            for stream, (_, width) in one.streams.items():
                if width != (standard := widths[stream].most_common(1)[0][0]):
                    _refuse(one, f"Its {stream} has {plural(width, 'channel')}, and most have {standard:,}.")
            if one.status == "ready" and (lacking := sorted(usual - one.streams.keys())):
                lack = f"It lacks {some_of(lacking)}, which most files have."
                if usual.isdisjoint(one.streams):
                    _refuse(one, f"{lack} If it calls them otherwise, give its columns the same streams.")
                else:
                    one.message = f"{one.message} {lack}".strip()

    def _refuse_copies(self) -> None:
        """One with a label is kept before one without, such as `a - Copy.csv`."""
        firsts: dict[str, str] = {}
        for one in sorted(self.ready, key=lambda one: (one.label is None, len(one.name))):
            if (first := firsts.setdefault(self.looks[one.name].fingerprint, one.name)) != one.name:
                _refuse(one, f"It is a copy of {first}.")


def _outcome(name: str, look: Look) -> FileOutcome:
    return FileOutcome(
        name=name,
        status="refused" if look.message else "labels" if look.is_sheet else "ready",
        message=look.message,
        asks=look.asks,
        streams=look.streams,
    )


def _refuse(outcome: FileOutcome, cause: str) -> None:
    outcome.status, outcome.message = "refused", cause


def _in_words(labels: Sequence[str | float | None]) -> str:
    if numbers := [label for label in labels if isinstance(label, float)]:
        return f"The labels are numbers from {min(numbers):g} to {max(numbers):g}."
    classes = Counter(label for label in labels if label).most_common()
    counted = some_of([f"{name} ({count:,})" for name, count in classes])
    return f"The classes are {counted}." if classes else "None has a label."
