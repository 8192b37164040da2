"""A folder's files, and what each of them holds."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from app.captures.readers.streams import ColumnUse, StreamOptions, stated_uses
from app.captures.reading import FileOptions, open_streams
from app.captures.scans import fingerprint
from app.core.database import JsonObject
from app.core.errors import Refusal
from app.core.schema import Output
from app.ingest.labels import FileFinder, is_called_labels, read_sheet, seems_a_sheet


class Look(Output):
    """What a preview needs of a file. Choosing another label then reads no trial again."""

    under: str
    """A digest of the folder's names and of the options but `streams`, on which it depends."""
    stated: str | None = None
    is_sheet: bool = False
    message: str = ""
    asks: str | None = None
    columns: list[ColumnUse] = []  # noqa: RUF012
    streams: dict[str, list[int]] = {}  # noqa: RUF012
    fingerprint: str = ""
    simulated: bool = False

    def holds_for(self, under: str, streams: str | None, uses: Mapping[str, tuple[str, bool]]) -> bool:
        """The page spells out the defaults that it showed, which changes nothing."""
        are_kept = all(uses.get(use.key) == (use.stream, use.successive) for use in self.columns)
        return self.under == under and (self.stated == streams or are_kept)


@dataclass(frozen=True)
class Folder:
    names: Sequence[str]
    data_of: Callable[[str], bytes]
    earlier_looks: Mapping[str, JsonObject | None] = field(default_factory=dict)

    @cached_property
    def finder(self) -> FileFinder:
        return FileFinder(self.names)

    def looks(self, options: StreamOptions) -> dict[str, Look]:
        others = options.model_dump_json(include=set(FileOptions.model_fields))
        under = hashlib.sha256("\n".join([others, *self.names]).encode()).hexdigest()
        earlier = {name: Look.model_validate(look) for name, look in self.earlier_looks.items() if look}
        uses = stated_uses(options.streams)
        kept = {name: look for name, look in earlier.items() if look.holds_for(under, options.streams, uses)}
        return {name: kept.get(name) or self._look(name, options, under) for name in self.names}

    def _look(self, name: str, options: StreamOptions, under: str) -> Look:
        data, look = self.data_of(name), Look(under=under, stated=options.streams)
        try:
            table = open_streams(data, options)
            look.columns = table.uses
            reading, signals = table.read()
            look.streams = {stream: list(signal.values.shape) for stream, signal in signals.items()}
            look.fingerprint, look.simulated = fingerprint(signals), bool(reading.facts.get("simulated"))
        except Refusal as refusal:
            look.message, look.asks = refusal.detail, asked_by(refusal)
        if look.message or options.rate_hz or seems_a_sheet(name, data):
            try:
                if read_sheet(data, self.finder, options):
                    return Look(under=under, is_sheet=True)
            except Refusal as refusal:
                return Look(under=under, is_sheet=True, message=refusal.detail, asks=asked_by(refusal))
        if is_called_labels(name):
            cause = "It needs a row of headings, and a column with the names of this folder's files."
            return Look(under=under, is_sheet=True, message=cause)
        return look


def asked_by(refusal: Refusal) -> str | None:
    return next((one.field for one in refusal.problems if one.field in StreamOptions.model_fields), None)
