"""Photos and radiometric JPEGs."""

import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from io import BytesIO
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from app.captures.readers.shapes import Reading
from app.core.errors import Refusal, TooLarge
from devices.instruments import flir
from devices.instruments.files import SIMULATOR, padded_text
from ml.signals import Signal

SIDE = 256
# Counted as decoded, at 4 bytes each. A JPEG is decoded at down to an eighth of its width.
_MOST_PIXELS = 40_000_000
_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP")
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_DAMAGE = (OSError, SyntaxError, ValueError, TypeError, EOFError, OverflowError, KeyError, struct.error)

# Pillow warns of odd EXIF, which cameras often write and which does no harm here.
warnings.filterwarnings("ignore", category=UserWarning, module="PIL")


def read_photo(data: bytes) -> Reading:
    """Scaled to fit a square and padded, so that all the photos of a study have one shape."""
    with _opened(data) as image:
        width, height = image.size
        image.draft(None, _fitted(image.size))
        if image.width * image.height > _MOST_PIXELS:
            raise Image.DecompressionBombError
        # Pillow turns a TIFF upright as it loads it, and then drops the tag.
        image.load()
        if image.format == "TIFF":
            width, height = image.size
        exif = image.getexif()
        turn = _UPRIGHT.get(exif.get(ExifTags.Base.Orientation, 1))
        small = _in_colour(image).resize(_fitted((width, height)), Image.Resampling.LANCZOS, reducing_gap=3)
        taken_at, model = _taken_at(exif), str(exif.get(ExifTags.Base.Model, ""))
    if small.mode == "RGBA":
        # A cut-out fruit gets the dark background that a fruit is photographed on.
        small = Image.alpha_composite(Image.new("RGBA", small.size, "black"), small)
    upright = small if turn is None else small.transpose(turn)
    if upright.size != small.size:
        width, height = height, width
    facts = {"width": width, "height": height, **_instrument(padded_text(model.encode("cp1252", "replace")))}
    return Reading(Signal(_padded(np.asarray(upright.convert("RGB")))), taken_at, facts)


def read_radiometric(data: bytes) -> Reading:
    if not data.startswith(flir.JPEG):
        raise Refusal(
            "This picture holds no thermal data. Use the camera's radiometric JPEG, or a table of "
            "temperatures.",
            field="file",
        )
    found = flir.read_thermogram(data)
    with _opened(data) as image:
        taken_at = _taken_at(image.getexif())
    scene = found.calibration
    settings = {
        "emissivity": scene.emissivity,
        "distance_m": scene.distance_m,
        "air_c": scene.air_k - flir.KELVIN,
        "reflected_c": scene.reflected_k - flir.KELVIN,
        "rh_pct": scene.rh_pct,
    }
    facts = _instrument(found.model) | {name: round(value, 2) for name, value in settings.items()}
    facts |= {"serial": found.serial} if found.serial else {}
    return Reading(Signal(found.celsius[..., None]), taken_at, facts)


@contextmanager
def _opened(data: bytes) -> Iterator[Image.Image]:
    try:
        with Image.open(BytesIO(data), formats=_FORMATS) as image:
            yield image
    except Image.DecompressionBombError as error:
        raise TooLarge(
            f"A photo may have {_MOST_PIXELS // 10**6} million pixels, or a JPEG 170 million.", field="file"
        ) from error
    except _DAMAGE as error:
        raise Refusal(
            "This is not a whole JPEG, PNG, WebP, TIFF or BMP image. It may be cut short.", field="file"
        ) from error


def _fitted(size: tuple[int, int]) -> tuple[int, int]:
    width, height = (max(round(side * SIDE / max(size)), 1) for side in size)
    return width, height


def _in_colour(image: Image.Image) -> Image.Image:
    if image.mode == "F":
        raise Refusal("This image holds measurements, not colours. Save it with 8 or 16 bits.", field="file")
    if image.mode.startswith("I"):
        # Pillow's own conversion would clip 16 bits at 255, and leave a white picture.
        return Image.fromarray((np.asarray(image) >> 8).clip(0, 255).astype(np.uint8))
    mode = "RGBA" if image.has_transparency_data else "RGB"
    return image if image.mode == mode else image.convert(mode)


def _padded(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """With the border's own colour, so that the padding is more background and no edge."""
    height, width, _ = pixels.shape
    border = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
    square = np.empty((SIDE, SIDE, 3), np.uint8)
    square[:] = np.median(border, axis=0).astype(np.uint8)
    top, left = (SIDE - height) // 2, (SIDE - width) // 2
    square[top : top + height, left : left + width] = pixels
    return square


def _instrument(model: str) -> dict[str, Any]:
    return ({"instrument": model[:64]} if model else {}) | ({"simulated": True} if model == SIMULATOR else {})


def _taken_at(exif: Image.Exif) -> datetime | None:
    with suppress(*_DAMAGE):
        tags = exif.get_ifd(ExifTags.IFD.Exif)
        text = str(tags[ExifTags.Base.DateTimeOriginal]).strip("\0 ").replace(":", "-", 2)
        return datetime.fromisoformat(
            text + str(tags.get(ExifTags.Base.OffsetTimeOriginal, "")).strip("\0 :")
        )
    return None
