"""A series whose columns make several streams, such as a pressure array beside a vibration channel."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import Field, StringConstraints

from app.captures.readers import series
from app.captures.readers.shapes import FileOptions, Floats, Reading
from app.core.errors import Refusal
from app.core.schema import Output
from app.core.text import printable, some_of
from app.sheets.grid import Grid
from app.sheets.headings import Heading, words_of
from app.sheets.table import Column
from ml.bundle import BundleError
from ml.bundle.limits import MAX_NAME_CHARS, MAX_STREAMS
from ml.bundle.streams import check_name
from ml.signals import Signal

SUCCESSIVE = "successive"
_USUAL_NAMES = {
    "pressure": ("ele", "electrode", "taxel", "cell", "press", "r_c"),
    "vibration": ("pac", "vib", "piezo", "pvdf"),
    "position": ("pos",),
}
_USUAL_STREAM = {name: stream for stream, names in _USUAL_NAMES.items() for name in names}
# A BioTac takes 22 samples of its fast channel between two frames of its electrodes.
_SUCCESSIVE_RUNS = {"pac"}
# A model would read the answer off these.
_NO_SIGNALS = {"label", "class", "target", "fruit", "fruit_id", "id", "code", "group", "trial", "trial_id"}
_FILLER = re.compile(r"^(now|cur|actual|measured) ")


class StreamOptions(FileOptions):
    streams: Annotated[str, StringConstraints(max_length=8000)] | None = Field(
        default=None,
        description="Which columns make which stream, where the default is wrong. "
        f"As in `ele=pressure,pac=vibration:{SUCCESSIVE},tdc=`.",
    )


class ColumnUse(Output):
    key: str = Field(description="The heading in lower-case words; for a numbered run, without the number.")
    headings: str
    count: int
    stream: str = Field(description="Empty for columns that are left out.")
    successive: bool = Field(description="Whether they are one channel's samples, not many channels.")


class StreamTable:
    """`among` are the streams that may come of it; by default any."""

    def __init__(self, grid: Grid, options: StreamOptions, among: Sequence[str] | None = None) -> None:
        self._options, self._among = options, among
        self._block, self._clocks, channels = series.find_columns(grid, options)
        self._runs, stated = _runs(channels), stated_uses(options.streams)
        self.uses = []
        for key, run in self._runs.items():
            # Beside named columns, one without a name holds the row numbers.
            is_nameless = len(run) == 1 < len(channels) and not run[0].heading.partition("[")[0].strip()
            usual = "" if is_nameless else _default_stream(run, among)
            stream, successive = stated.get(key) or (usual, key in _SUCCESSIVE_RUNS)
            first, last = (printable(series.name_of(column), 60) for column in (run[0], run[-1]))
            headings = first if len(run) == 1 else f"{first} … {last}"
            self.uses.append(
                ColumnUse(key=key, headings=headings, count=len(run), stream=stream, successive=successive)
            )

    def read(self) -> tuple[Reading, dict[str, Signal]]:
        # By key, so that the order of the columns in a file changes nothing.
        used = sorted((use for use in self.uses if use.stream), key=lambda use: use.key)
        self._check(list(dict.fromkeys(use.stream for use in used)))
        columns = [column for use in used for column in self._runs[use.key]]
        reading = series.read_columns(self._block, self._clocks, columns, self._options)
        parts: dict[str, list[Signal]] = defaultdict(list)
        ends = np.cumsum([use.count for use in used])
        for use, values in zip(used, np.hsplit(reading.signal.values, ends[:-1]), strict=True):
            frames = Signal(values, reading.signal.rate_hz, reading.signal.time_s)
            parts[use.stream].append(_end_to_end(frames) if use.successive else frames)
        return reading, {name: _side_by_side(name, own) for name, own in parts.items()}

    def _check(self, names: list[str]) -> None:
        known = f" This step's are: {some_of(list(self._among), 10)}." if self._among else ""
        if not names:
            raise Refusal(f"Say which of its columns make which stream.{known}", field="streams")
        if self._among and (strays := [name for name in names if name not in self._among]):
            raise Refusal(f"There is no stream “{strays[0]}” here.{known}", field="streams")
        if len(names) > MAX_STREAMS:
            raise Refusal(
                f"Its columns make {len(names):,} streams, and a trial may have {MAX_STREAMS}. Give the "
                "channels of one sensor the same stream.",
                field="streams",
            )


def stated_uses(text: str | None) -> dict[str, tuple[str, bool]]:
    """By key: the stream, and whether the columns are successive samples."""
    uses = {}
    for entry in filter(str.strip, (text or "").split(",")):
        key, equals, meaning = entry.partition("=")
        stream, _, manner = (part.strip() for part in meaning.partition(":"))
        if not equals or manner not in ("", SUCCESSIVE):
            raise Refusal(f"“{printable(entry, 60)}” should read COLUMNS=STREAM.", field="streams")
        if stream and not _is_name(stream):
            raise Refusal(
                f"“{printable(stream, 80)}” can't name a stream. Use a letter and then letters, digits or _, "
                "as in force_n.",
                field="streams",
            )
        uses[_key(words_of(key))] = stream, bool(manner)
    return uses


def _runs(channels: Sequence[Column]) -> dict[str, list[Column]]:
    """Columns whose headings differ only by numbers go together, in the order of those numbers."""
    alike: dict[str, list[Column]] = defaultdict(list)
    for column in channels:
        alike[_key(_unnumbered(words_of(column.heading[:200])))].append(column)
    return {
        key if len(run) > 1 else _key(words_of(run[0].heading[:200])): sorted(
            run, key=lambda column: [int(number) for number in re.findall(r"\d+", column.heading[:200])]
        )
        for key, run in alike.items()
    }


def _default_stream(run: Sequence[Column], among: Sequence[str] | None) -> str:
    """`now_force` and `Force` are both force. A unit stays in the name, so that two units never mix."""
    heading = Heading.of(run[0].heading)
    whole, bare = (
        _key(_FILLER.sub("", _unnumbered(words) if len(run) > 1 else words))
        for words in (heading.words, heading.name)
    )
    if among is not None:
        named = {_key(words_of(stream)): stream for stream in among}
        return next(filter(None, map(named.get, (whole, bare, _USUAL_STREAM.get(bare, bare)))), "")
    if whole in _NO_SIGNALS:
        return ""
    name = re.sub(r"\W", "", _USUAL_STREAM.get(whole, whole), flags=re.ASCII).strip("_")[
        : MAX_NAME_CHARS - 16
    ]
    return next(filter(_is_name, (name, f"{name}_signal", f"column_{run[0].letter}")))


def _is_name(name: str) -> bool:
    try:
        check_name(name)
    except BundleError:
        return False
    return True


def _unnumbered(words: str) -> str:
    return re.sub(r"\d+", " ", words)


def _key(words: str) -> str:
    return "_".join(words.split()) or "column"


def _end_to_end(frames: Signal) -> Signal:
    """A frame's samples share out its usual length, so that a dropped frame stays a gap."""
    values, count = frames.values.reshape(-1, 1), frames.values.shape[1]
    if frames.rate_hz:
        return Signal(values, frames.rate_hz * count)
    steps: Floats = np.diff(frames.times())
    usual = np.median(steps)
    lengths = np.append(np.where(steps < 1.5 * usual, steps, usual), usual)
    return Signal(
        values, time_s=(frames.times()[:, None] + np.outer(lengths, np.arange(count) / count)).ravel()
    )


def _side_by_side(name: str, parts: Sequence[Signal]) -> Signal:
    if len({len(part.values) for part in parts}) > 1:
        raise Refusal(f"The columns of {name} are sampled at different rates.", field="streams")
    return Signal(np.hstack([part.values for part in parts]), parts[0].rate_hz, parts[0].time_s)
