"""A zip of `rows.csv`, a CSV for each stream or a file for each image, the metadata and their checksums."""

import io
import json
import math
from collections.abc import Iterator

from app.exports.batches import batches
from app.exports.pipe import Entry, Packed, zipped
from app.exports.signal_files import image_file, lines_csv
from app.sheets.writing import write_csv
from ml.bundle import Bundle
from ml.signals import Signal


def write(bundle: Bundle) -> Iterator[bytes]:
    packed: dict[str, Packed] = {}
    return zipped(_entries(bundle, packed), packed)


def _entries(bundle: Bundle, packed: dict[str, Packed]) -> Iterator[Entry]:
    table = bundle.table
    yield "metadata.json", [json.dumps(table.meta, indent=1, ensure_ascii=False).encode()]
    columns = table.columns() | (
        {"simulated": ["yes"] * len(table.fruit)} if table.meta.get("simulated") else {}
    )
    rows = (
        [float(row), *("" if isinstance(cell, float) and math.isnan(cell) else cell for cell in cells)]
        for row, cells in enumerate(zip(*columns.values(), strict=True))
    )
    write_csv(file := io.BytesIO(), ["row", *columns], rows, untyped_from=len(columns) + 1)
    yield "rows.csv", [file.getvalue()]
    # Two streams may differ only in case, and Windows would unpack one over the other.
    folded = [stream.name.lower() for stream in bundle.streams]
    for number, stream in enumerate(bundle.streams, 1):
        clashes = folded.count(stream.name.lower()) > 1 or stream.name.lower() in ("rows", "sha256sums")
        name = f"{stream.name}-{number}" if clashes else stream.name
        present = ((row, signal) for row, signal in enumerate(bundle.signals(stream.name)) if signal)
        if stream.kind != "image":
            yield f"{name}.csv", _lines(present)
            continue
        for row, signal in present:
            extension, data = image_file(signal)
            yield f"{name}/{row:06}.{extension}", [data]
    yield "SHA256SUMS", ["".join(f"{one.sha256}  {name}\n" for name, one in packed.items()).encode()]


def _lines(present: Iterator[tuple[int, Signal]]) -> Iterator[bytes]:
    for number, batch in enumerate(batches(present, lambda one: one[1].values.size + 2 * len(one[1].values))):
        rows, signals = zip(*batch, strict=True)
        yield lines_csv(signals, rows=rows, headed=number == 0)
