"""FLIR radiometric JPEGs. The picture is only false colour; the sensor's counts ride in its APP1 segments."""

import struct
from dataclasses import dataclass
from io import BytesIO
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from devices.instruments.files import BadFile, padded_text

KELVIN = 273.15
JPEG = b"\xff\xd8\xff"
RAW_IMAGE, CAMERA = 0x01, 0x20
# Where the camera's record keeps each of a Calibration's numbers.
CALIBRATION_AT = {
    "emissivity": (0x20, "f"),
    "distance_m": (0x24, "f"),
    "reflected_k": (0x28, "f"),
    "air_k": (0x2C, "f"),
    "window_k": (0x30, "f"),
    "window_transmission": (0x34, "f"),
    "humidity": (0x3C, "f"),
    "r1": (0x58, "f"),
    "b": (0x5C, "f"),
    "f": (0x60, "f"),
    "alpha1": (0x70, "f"),
    "alpha2": (0x74, "f"),
    "beta1": (0x78, "f"),
    "beta2": (0x7C, "f"),
    "x": (0x80, "f"),
    "o": (0x308, "i"),
    "r2": (0x30C, "f"),
}
MODEL_AT, _SERIAL_AT = 0xD4, 0x104
_FLOOR_C = -40.0
_MOST_PIXELS = 4_000_000
_CUT_SHORT = "This JPEG is cut short. Copy it from the camera again."
_DAMAGED = "The thermal data in this JPEG is damaged. Copy it from the camera again."


@dataclass(frozen=True)
class Calibration:
    """The scene as set on the camera, then the constants of its sensor (Planck) and of the air."""

    emissivity: float
    distance_m: float
    reflected_k: float
    air_k: float
    window_k: float
    window_transmission: float
    humidity: float
    r1: float
    r2: float
    b: float
    f: float
    o: float
    alpha1: float
    alpha2: float
    beta1: float
    beta2: float
    x: float

    @property
    def rh_pct(self) -> float:
        return self.humidity if self.humidity > 2 else self.humidity * 100

    def celsius(self, counts: NDArray[Any]) -> NDArray[np.float64]:
        """Not finite for counts that no temperature explains."""
        with np.errstate(all="ignore"):
            gain, stray = self._path()
            own = (counts - stray) / gain + self.o
            kelvin = self.b / np.log(self.r1 / (self.r2 * own) + self.f)
        return np.where((own > 0) & (kelvin > 0), kelvin - KELVIN, np.nan)

    def counts(self, celsius: NDArray[Any]) -> NDArray[np.float64]:
        gain, stray = self._path()
        return np.asarray(gain * self._black_body(celsius + KELVIN) + stray)

    def _black_body(self, kelvin: Any) -> Any:
        return self.r1 / (self.r2 * (np.exp(np.divide(self.b, kelvin)) - self.f)) - self.o

    def _path(self) -> tuple[float, float]:
        """The share of the object's radiation that arrives, and the counts that come from elsewhere."""
        air_c = self.air_k - KELVIN
        water = self.rh_pct / 100 * np.exp(np.polyval([6.8455e-7, -0.00027816, 0.06939, 1.5587], air_c))
        absorption = np.array([self.alpha1, self.alpha2]) + np.array([self.beta1, self.beta2]) * np.sqrt(
            water
        )
        # The air is one stretch, as in FLIR Tools. Some programs take it as two halves.
        air = np.exp(-np.sqrt(self.distance_m) * absorption) @ [self.x, 1 - self.x]
        window = self.window_transmission
        stray = window * air * (1 - self.emissivity) * self._black_body(self.reflected_k)
        stray += window * (1 - air) * self._black_body(self.air_k)
        stray += (1 - window) * self._black_body(self.window_k)
        return window * air * self.emissivity, stray


@dataclass(frozen=True, eq=False)
class Thermogram:
    celsius: NDArray[np.float32]
    calibration: Calibration
    model: str
    serial: str


def is_radiometric(data: bytes) -> bool:
    return data.startswith(JPEG) and bool(_walk(data)[0])


def read_thermogram(data: bytes) -> Thermogram:
    chunks, picture_at = _walk(data)
    if picture_at is None or data.find(b"\xff\xd9", picture_at) < 0:
        raise BadFile(_CUT_SHORT)
    try:
        records = _records(b"".join(chunk[8:] for chunk in chunks)) if chunks else {}
        if RAW_IMAGE not in records:
            raise BadFile(
                "This JPEG holds no thermal data, only a picture. Use the file as the FLIR camera saved it: "
                "editors and messengers remove the temperatures."
            )
        camera, counts = records[CAMERA], _counts(records[RAW_IMAGE])
        order = _byte_order(camera)
        numbers = {
            name: struct.unpack_from(order + code, camera, at)[0]
            for name, (at, code) in CALIBRATION_AT.items()
        }
    except (KeyError, OSError, SyntaxError, ValueError, struct.error, Image.DecompressionBombError) as error:
        raise BadFile(_DAMAGED) from error
    calibration = Calibration(**numbers)
    # Each count is converted once, however many pixels show it.
    lowest = int(counts.min())
    table = calibration.celsius(np.arange(lowest, int(counts.max()) + 1))
    if not np.isfinite(list(numbers.values())).all() or not _FLOOR_C <= table[-1] < 5000:
        raise BadFile("The calibration in this JPEG gives no temperatures. Check the camera's settings.")
    return Thermogram(
        # Clear sky is colder than the calibration reaches, and FLIR's own programs floor it too.
        np.fmax(table, _FLOOR_C).astype(np.float32).take(counts - lowest),
        calibration,
        padded_text(camera[MODEL_AT : MODEL_AT + 32]),
        padded_text(camera[_SERIAL_AT : _SERIAL_AT + 16]),
    )


def _walk(data: bytes) -> tuple[list[bytes], int | None]:
    """FLIR's segments, and where the picture starts if the file gets that far."""
    chunks: list[bytes] = []
    at = 2
    while at + 4 <= len(data) and data[at] == 0xFF:
        marker, size = struct.unpack_from(">BH", data, at + 1)
        if marker == 0xDA:
            return chunks, at
        if marker == 0xE1 and data.startswith(b"FLIR\0", at + 4):
            chunks.append(data[at + 4 : at + 2 + size])
        at += 1 if marker == 0xFF else 2 + size
    return chunks, None


def _records(block: bytes) -> dict[int, bytes]:
    if not block.startswith(b"FFF\0"):
        raise BadFile(_DAMAGED)
    order = ">" if 100 <= int.from_bytes(block[0x14:0x18], "big") < 200 else "<"
    directory, count = struct.unpack_from(order + "II", block, 0x18)
    records: dict[int, bytes] = {}
    for entry in range(count):
        kind, start, size = struct.unpack_from(order + "H10xII", block, directory + 32 * entry)
        if kind in (RAW_IMAGE, CAMERA) and kind not in records:
            if start + size > len(block):
                raise BadFile(_DAMAGED)
            records[kind] = block[start : start + size]
    return records


def _byte_order(record: bytes) -> str:
    return "<" if record.startswith(b"\x02\x00") else ">"


def _counts(record: bytes) -> NDArray[np.uint16]:
    order = _byte_order(record)
    width, height = struct.unpack_from(order + "HH", record, 2)
    if not 0 < width * height <= _MOST_PIXELS:
        raise BadFile(_DAMAGED)
    if not record.startswith(b"\x89PNG", 32):
        return np.frombuffer(record, order + "u2", width * height, 32).reshape(height, width)
    with Image.open(BytesIO(record[32:]), formats=["PNG"]) as image:
        if image.size != (width, height) or image.mode != "I;16":
            raise BadFile(_DAMAGED)
        counts = np.asarray(image, np.uint16)
    # Most cameras write the PNG's samples the wrong way round, and none says so. Swapped, a scene is noise.
    return min(counts.byteswap(), counts, key=lambda one: int(np.abs(np.diff(one[::8].astype(int))).sum()))
