"""Reads an instrument's file into signals. It needs no database."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from app.captures.readers import scan_rows, series, spectra, tables, temperatures
from app.captures.readers.axes import names_an_axis
from app.captures.readers.shapes import FileOptions, Reading
from app.captures.readers.streams import StreamOptions, StreamTable
from app.core.errors import Refusal, TooLarge
from app.protocols.schema import FileKind
from app.sheets.grid import Grid
from app.sheets.headings import words_of
from app.sheets.limits import MAX_INSTRUMENT_BYTES
from devices.instruments import avantes
from devices.instruments.files import BadFile

__all__ = ["FileKind", "FileOptions", "Reading", "kind_of", "open_streams", "read_file"]

_IMAGE = re.compile(rb"\xff\xd8\xff|\x89PNG|RIFF....WEBP|II\*\0|MM\0\*|BM....\0\0\0\0", re.DOTALL)
_HEIF = re.compile(rb"....ftyp(hei|mif|avif)", re.DOTALL)
_CALLED: dict[FileKind, str] = {
    "photo": "a photo",
    "spectrum": "a spectrum",
    "thermal": "a thermal image",
    "series": "a time series",
}
_WORDS_IN_NAMES: dict[FileKind, set[str]] = {
    "spectrum": {"spectrum", "spectra", "nir", "dark", "white"},
    "thermal": {"thermal", "ir", "flir"},
    "series": {"series", "haptic", "tactile", "force", "pressure"},
}
_NARROWEST_IMAGE = 60


def read_file(
    data: bytes, kind: FileKind, *, options: FileOptions | None = None, name: str = ""
) -> list[Reading]:
    """At least one reading. Only its `name` can say that an AvaSoft binary is a dark or white reference."""
    _check(data)
    options = options or FileOptions()
    try:
        if kind == "photo" or (kind == "thermal" and _IMAGE.match(data)):
            # Pillow takes a while to import, and a table has no need of it.
            from app.captures.readers import images

            return [images.read_photo(data) if kind == "photo" else images.read_radiometric(data)]
        if kind == "spectrum" and avantes.is_binary(data):
            return spectra.read_binary(data, name)
    except BadFile as error:
        raise Refusal(str(error), field="file") from error
    grid = _grid_of(data, kind, options)
    if kind == "series":
        return [series.read_series(grid, options)]
    if kind == "spectrum":
        readings = spectra.read_table(grid, options, ends_mid_line=not data[-1:].isspace())
    else:
        readings = [temperatures.read_temperatures(grid, options)]
    mark = tables.simulated_mark(grid)
    return [replace(reading, facts=reading.facts | mark) for reading in readings]


def open_streams(data: bytes, options: StreamOptions, among: Sequence[str] | None = None) -> StreamTable:
    _check(data)
    return StreamTable(_grid_of(data, "series", options), options, among)


def kind_of(name: str, data: bytes, among: Sequence[FileKind]) -> FileKind:
    """By what the file holds, and only then by its name."""
    _check(data)
    if evident := _evident_kinds(data):
        if fitting := [kind for kind in evident if kind in among]:
            return fitting[0]
        raise _wrong_kind(evident[0], among)
    possible = [kind for kind in among if kind != "photo"]
    if len(possible) < 2:
        return (possible or among)[0]
    words = set(re.findall(r"[^\W\d]+", words_of(name)))
    for likely in (_kinds_of_table(data), [kind for kind in possible if words & _WORDS_IN_NAMES[kind]]):
        possible = [kind for kind in possible if kind in likely] or possible
        if len(possible) == 1:
            return possible[0]
    raise Refusal(
        f"This could be {' or '.join(_CALLED[kind] for kind in possible)}. Give its columns headings, such "
        f"as wavelength or time, or put “{'” or “'.join(possible)}” in its name.",
        field="file",
    )


def _grid_of(data: bytes, kind: FileKind, options: FileOptions) -> Grid:
    if evident := _evident_kinds(data):
        raise _wrong_kind(evident[0], [kind])
    return tables.grid_of(data, options)


def _check(data: bytes) -> None:
    if not data:
        raise Refusal("This file is empty.", field="file")
    if len(data) > MAX_INSTRUMENT_BYTES:
        raise TooLarge(f"A file may take at most {MAX_INSTRUMENT_BYTES // 2**20} MiB.", field="file")
    if _HEIF.match(data):
        raise Refusal("This is a HEIC or AVIF photo. Set the camera to JPEG, or convert it.", field="file")


def _evident_kinds(data: bytes) -> list[FileKind]:
    """What its first bytes say that a file can be, the likeliest first."""
    if _IMAGE.match(data):
        from devices.instruments.flir import is_radiometric

        # Taken for a thermal image, a plain picture is refused for its lack of thermal data.
        return ["thermal", "photo"] if is_radiometric(data) else ["photo", "thermal"]
    return ["spectrum"] if avantes.is_binary(data) else []


def _wrong_kind(found: FileKind, wanted: Sequence[FileKind]) -> Refusal:
    return Refusal(
        f"This is {_CALLED[found]}, not {' or '.join(map(_CALLED.__getitem__, wanted))}.", field="file"
    )


def _kinds_of_table(data: bytes) -> list[FileKind]:
    if tables.AVASOFT.encode() in data[:1000]:
        return ["spectrum"]
    options = FileOptions(last_row=tables.ROWS_SEARCHED)
    grid = tables.grid_of(data, options)
    header = scan_rows.find_header(grid, options)
    # A series may have numbered channels too, but few, and an image's columns have bare numbers.
    if header and (
        not header.axis.is_numbered or (header.label.strip() and len(header.channels) >= _NARROWEST_IMAGE)
    ):
        return ["spectrum"]
    columns = tables.find_block(grid, options).columns
    if any(names_an_axis(column.heading) for column in columns[:2]):
        return ["spectrum"]
    if any(series.names_time(column.heading) for column in columns):
        return ["series"]
    if len(columns) >= _NARROWEST_IMAGE:
        return ["spectrum", "thermal"]
    with suppress(Refusal):
        if spectra.read_table(grid, options, ends_mid_line=False)[0].facts["axis"] == "wavelength":
            return ["spectrum"]
    return ["series"]
