"""Writes files as the instruments do. Each holds the simulator's mark, which the readers report."""

import struct
from datetime import datetime
from io import BytesIO
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from devices.instruments import avantes, flir
from devices.instruments.files import SIMULATOR

_CHUNK_BYTES = 65_000


def photo_jpeg(pixels: NDArray[np.uint8], taken_at: datetime | None = None) -> bytes:
    exif = Image.Exif()
    exif[ExifTags.Base.Model] = SIMULATOR
    if taken_at:
        exif[ExifTags.IFD.Exif] = {ExifTags.Base.DateTimeOriginal: f"{taken_at:%Y:%m:%d %H:%M:%S}"}
    return _saved(Image.fromarray(pixels), "JPEG", quality=90, exif=exif)


def avasoft_text(
    wavelength_nm: NDArray[Any], sample: NDArray[Any], dark: NDArray[Any], white: NDArray[Any]
) -> bytes:
    """AvaSoft 8's export, at the tomato paper's settings."""
    percent = 100 * avantes.share_of_white(sample, dark, white)
    rows = np.column_stack([wavelength_nm, sample, dark, white, percent]).tolist()
    lines = [
        SIMULATOR,
        "Integration time [ms]:  35.000",
        "Averaging Nr. [scans]: 5",
        "Smoothing Nr. [pixels]: 0",
        "Data measured with spectrometer [name]: SIMULATED",
        "Wave   ;Sample   ;Dark     ;Reference;Transmittance",
        "[nm]   ;[counts] ;[counts] ;[counts] ;[%]",
        "",
        *("{:7.2f};{:9.3f};{:9.3f};{:9.3f};{:8.5f}".format(*row) for row in rows),
        "",
    ]
    return "".join(line + "\r\n" for line in lines).encode()


def series_csv(values: NDArray[Any], rate_hz: float, channels: list[str]) -> bytes:
    row = ",".join(["{}"] * (1 + len(channels))) + "\n"
    rows = (row.format(step / rate_hz, *cells) for step, cells in enumerate(values.tolist()))
    return "".join([f"# {SIMULATOR}\n", row.format("time_s", *channels), *rows]).encode()


def flir_jpeg(
    celsius: NDArray[Any],
    *,
    air_c: float = 20,
    distance_m: float = 0.4,
    taken_at: datetime | None = None,
    as_png: bool = False,
) -> bytes:
    """Cameras store their counts either bare or as a PNG."""
    calibration = flir.Calibration(
        emissivity=0.95,
        distance_m=distance_m,
        reflected_k=air_c + flir.KELVIN,
        air_k=air_c + flir.KELVIN,
        window_k=air_c + flir.KELVIN,
        window_transmission=1,
        humidity=0.5,
        r1=21106.77,
        r2=0.012545258,
        b=1501,
        f=1,
        o=-7340,
        alpha1=0.006569,
        alpha2=0.01262,
        beta1=-0.002276,
        beta2=-0.00667,
        x=1.9,
    )
    counts = calibration.counts(celsius).round().astype("<u2")
    stored = _saved(Image.fromarray(counts.byteswap()), "PNG") if as_png else counts.tobytes()
    raw_image = struct.pack("<3H26x", 2, *counts.shape[::-1]) + stored
    block = _flir_block({flir.CAMERA: _camera_record(calibration), flir.RAW_IMAGE: raw_image})
    chunks = [block[at : at + _CHUNK_BYTES] for at in range(0, len(block), _CHUNK_BYTES)]
    segments = [
        struct.pack(">HH5s3B", 0xFFE1, len(chunk) + 10, b"FLIR", 1, index, len(chunks) - 1) + chunk
        for index, chunk in enumerate(chunks)
    ]
    grey = (counts - counts.min()) * (255 / max(int(np.ptp(counts)), 1))
    picture = photo_jpeg(grey.astype(np.uint8), taken_at)
    return b"".join([picture[:2], *segments, picture[2:]])


def _camera_record(calibration: flir.Calibration) -> bytes:
    record = bytearray(b"\x02".ljust(0x400, b"\0"))
    for name, (at, code) in flir.CALIBRATION_AT.items():
        struct.pack_into("<" + code, record, at, getattr(calibration, name))
    struct.pack_into("32s", record, flir.MODEL_AT, SIMULATOR.encode())
    return bytes(record)


def _flir_block(records: dict[int, bytes]) -> bytes:
    head = struct.pack(">20sIII32x", b"FFF", 100, 64, len(records))
    start = len(head) + 32 * len(records)
    for kind, record in records.items():
        head += struct.pack(">H10xII12x", kind, start, len(record))
        start += len(record)
    return b"".join([head, *records.values()])


def _saved(image: Image.Image, file_format: str, **settings: Any) -> bytes:
    file = BytesIO()
    image.save(file, file_format, **settings)
    return file.getvalue()
