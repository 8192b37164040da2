"""Spectra: AvaSoft's binaries, and tables in which the wavelengths run down, as in its text exports."""

import re
from dataclasses import replace
from typing import Any

from app.captures.readers import scan_rows, tables
from app.captures.readers.axes import Axis, names_an_axis, spectra_on
from app.captures.readers.shapes import FileOptions, Floats, Reading, Role
from app.core.errors import Refusal
from app.sheets.grid import Grid, text_of
from app.sheets.headings import Heading
from app.sheets.table import Column, Table
from devices.instruments import avantes
from ml.signals import Signal

_ROLES = {
    "dark": re.compile(r"dark( ref(erence)?| spectrum| counts)?"),
    "white": re.compile(r"(white|ref|reference|white ref|white reference)( spectrum| counts)?"),
    "sample": re.compile(r"(sample|raw|scope)( spectrum| counts)?|counts|signal|intensity"),
}
# Only its extension tells one of AvaSoft's references from a sample.
_EXTENSIONS: dict[str, Role] = {"drk": "dark", "drk8": "dark", "ref": "white", "ref8": "white"}
_NUMBER = r"[^\d\n]*(\d{1,9}(?:[.,]\d+)?)"
_SETTINGS = {
    "integration_ms": re.compile("Integration time" + _NUMBER),
    "averages": re.compile("Averag" + _NUMBER),
    "smoothing_pixels": re.compile("[Ss]moothing" + _NUMBER),
}
_SERIAL = re.compile(tables.AVASOFT + r"[^:\n]*:\W*([\w-]{1,64})")
_FEWEST_BARE_CHANNELS = 6


def read_binary(data: bytes, name: str) -> list[Reading]:
    """A reading for each spectrometer. They differ in detector and exposure, so they are not joined."""
    channels = avantes.read_channels(data)
    role = _EXTENSIONS.get(name.rpartition(".")[2].lower())
    readings = []
    for number, channel in enumerate(channels, 1):
        facts = {
            "quantity": "counts",
            "axis": "wavelength",
            "instrument": channel.serial,
            "mode": channel.mode,
            **{setting: getattr(channel, setting) for setting in _SETTINGS},
            **({"channel": number} if len(channels) > 1 else {}),
        }
        signal = Signal(channel.sample[:, None], wavelength_nm=channel.wavelength_nm)
        reading = Reading(signal, channel.saved_at, facts, shown=channel.shown(), is_reference=role)
        readings.append(reading if role else _with_references(reading, channel.dark, channel.white))
    return readings


def read_table(grid: Grid, options: FileOptions, *, ends_mid_line: bool) -> list[Reading]:
    if header := scan_rows.find_header(grid, options):
        return scan_rows.read_headed(grid, header, options)
    block = tables.find_block(grid, options)
    columns = block.columns
    named = [column for column in columns if names_an_axis(column.heading)]
    # A column of pixel numbers may stand beside the wavelengths.
    down = min(named, key=lambda column: tables.counts_up(column.cells), default=columns[0])
    scans = [column for column in columns if column is not down and column not in named]
    if len(named) > 2 or (len(named) == 2 and not any(tables.counts_up(one.cells) for one in named)):
        raise Refusal("This table has several columns of wavelengths. Keep one for all scans.", field="file")
    numbers = tables.numbers_of(block, [down, *scans], options, hint=tables.sole_mark(down.cells))
    axis = Axis.of(numbers[0], down.heading)
    is_bare = not any(column.heading for column in columns) and len(columns) >= _FEWEST_BARE_CHANNELS
    if is_bare and not (axis and axis.is_orderly and not axis.is_numbered):
        return scan_rows.read_bare(grid, block, options)
    if axis and scans and (named or len(scans) == 1 or (axis.is_orderly and not axis.is_numbered)):
        settings = _avasoft_settings(block, ends_mid_line=ends_mid_line)
        readings = _scan_columns(axis, scans, numbers[1:])
        return [replace(reading, facts=reading.facts | settings) for reading in readings]
    raise Refusal(
        "No wavelengths were found. A spectrum needs them in its first column, or as the headings of a row "
        "for each scan. They are in nm, unless a heading says µm or cm-1.",
        field="file",
    )


def _scan_columns(axis: Axis, columns: list[Column], numbers: Floats) -> list[Reading]:
    scans = {
        column: spectra_on(axis, values[None], column.heading)[0]
        for column, values in zip(columns, numbers, strict=True)
    }
    roles = {_role(column): column for column in columns}
    if len(scans) == 1:
        only = scans[columns[0]]
        # A column called “reference” may as well hold a reference method's values.
        return [replace(only, is_reference="dark") if "dark" in roles else only]
    dark, white = (
        scans.pop(roles[role]).shown if role in roles and len(scans) > 1 else None
        for role in ("dark", "white")
    )
    if (sample := roles.get("sample")) and len(scans) == 2 and not any(map(_role, scans.keys() - {sample})):
        # The other column is what the program worked out from the sample.
        counts = scans.pop(sample)
        scans = {sample: replace(counts, shown=next(iter(scans.values())).shown)}
    return [
        _with_references(replace(scan, code=_code(column) if len(scans) > 1 else None), dark, white)
        for column, scan in scans.items()
    ]


def _role(column: Column) -> str | None:
    name = Heading.of(column.heading).name
    return next((role for role, pattern in _ROLES.items() if pattern.fullmatch(name)), None)


def _code(column: Column) -> str | None:
    return re.sub(r"\s*[(\[][^()\[\]]*[)\]]$", "", column.heading[:300]) or None


def _with_references(reading: Reading, dark: Floats | None, white: Floats | None) -> Reading:
    """A reference that was never taken is saved as zeros."""
    white = white if white is not None and white.any() else None
    dark = dark if dark is not None and (dark.any() or white is not None) else None
    if reading.facts["quantity"] == "ratio" or (dark is None and white is None):
        return reading
    return replace(reading, dark=dark, white=white, facts=reading.facts | {"quantity": "counts"})


def _avasoft_settings(block: Table, *, ends_mid_line: bool) -> dict[str, Any]:
    above = "\n".join(tables.lines_above(block)).replace("\xa0", " ")
    if not (serial := _SERIAL.search(above)):
        return {}
    # AvaSoft ends every line, and writes a column to one precision.
    *earlier, last = (sum(map(str.isdigit, text_of(cell))) for cell in block.columns[-1].cells)
    if ends_mid_line and last < min(earlier):
        raise Refusal(f"This AvaSoft export is cut short in row {block.row_numbers[-1]}.", field="file")
    settings: dict[str, Any] = {"instrument": serial[1]}
    for name, pattern in _SETTINGS.items():
        if found := pattern.search(above):
            number = float(found[1].replace(",", "."))
            settings[name] = number if name == "integration_ms" else int(number)
    return settings
