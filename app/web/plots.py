"""Plots as plain data, which `frame/plots.html` draws as SVG. They need no script in the browser."""

import base64
import io
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import cycle
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageFilter

from ml.images.regions import Mask, as_rgb, is_thermal

Span = tuple[float, float]
# The colours of Okabe and Ito, which colour-blind readers can tell apart.
LINE_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
# Pale to dark, with lightness falling all the way, so that it also reads in grey print.
HEAT_COLOURS = ((255, 250, 235), (253, 204, 110), (240, 124, 48), (178, 40, 70), (58, 16, 84))
_MOST_POINTS = 1200
_MOST_PIXELS = (1200, 1000)
_PICTURE_PIXELS = (640, 640)
_OUTLINE_COLOUR = (0, 200, 255)


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    label: str = ""

    def percent(self, value: ArrayLike) -> NDArray[np.float64]:
        share: NDArray[np.float64] = (np.asarray(value, float) - self.low) / ((self.high - self.low) or 1)
        return np.round(share * 100, 2)

    @property
    def ticks(self) -> list[float]:
        rough = ((self.high - self.low) or 1) / 5
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
        return [n * step for n in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)]


@dataclass(frozen=True)
class Line:
    label: str
    colour: str
    points: str
    ribbon: str = ""
    """The outline of its spread."""
    dots: Sequence[tuple[float, float]] = ()


@dataclass(frozen=True)
class Heat:
    png: str
    span: Span
    scale: Span


@dataclass(frozen=True)
class Picture:
    jpeg: str
    scale: Span | None


@dataclass(frozen=True)
class Plot:
    title: str
    x: Axis
    y: Axis | None = None
    y_label: str = ""
    lines: Sequence[Line] = ()
    heat: Heat | None = None
    marks: Sequence[tuple[float, str]] = field(default_factory=list)
    """Labelled moments on the x axis."""
    sections: Sequence[tuple[float, str]] = field(default_factory=list)
    """Labelled runs of a heatmap's rows, by their start in percent from the top."""
    band: Span | None = None
    """A shaded range of y."""
    picture: Picture | None = None
    """Drawn in its own proportions, with no axes."""

    @property
    def scale(self) -> Span | None:
        """What the palest and the darkest colour stand for."""
        coloured = self.heat or self.picture
        return coloured.scale if coloured else None


def lines(
    title: str,
    series: Mapping[str, tuple[ArrayLike, ArrayLike]],
    *,
    x_label: str,
    y_label: str = "",
    x_span: Span | None = None,
    band: Span | None = None,
    spreads: Mapping[str, ArrayLike] | None = None,
    dots: bool = False,
) -> Plot:
    """A series with a spread gets a ribbon of that half-width."""
    pairs = {label: _thinned(np.asarray(x, float), np.asarray(y, float)) for label, (x, y) in series.items()}
    all_x = np.concatenate([x for x, _ in pairs.values()])
    ribbons = {label: _outline(*series[label], spread) for label, spread in (spreads or {}).items()}
    all_y = np.concatenate([*(y for _, y in (*pairs.values(), *ribbons.values())), band or ()])
    margin = np.ptp(all_y) * 0.06 or 1.0
    left, right = x_span or (all_x.min(), all_x.max())
    x_axis = Axis(left, right, x_label)
    y_axis = Axis(all_y.min() - margin, all_y.max() + margin)

    def placed(x: ArrayLike, y: ArrayLike) -> list[tuple[float, float]]:
        return list(zip(x_axis.percent(x).tolist(), (100 - y_axis.percent(y)).round(2).tolist(), strict=True))

    def path(x: ArrayLike, y: ArrayLike) -> str:
        return " ".join(f"{across:g},{down:g}" for across, down in placed(x, y))

    drawn = [
        Line(label, colour, path(*pair), path(*ribbons.get(label, ((), ()))), placed(*pair) if dots else ())
        for (label, pair), colour in zip(pairs.items(), cycle(LINE_COLOURS))
    ]
    return Plot(title, x_axis, y_axis, y_label, drawn, band=band)


def heatmap(title: str, values: ArrayLike, span: Span, scale: Span = (0, 1), *, x_label: str) -> Plot:
    """`values` has its first row at the top, and its columns spread evenly over `span`."""
    rows, columns = np.atleast_2d(values).shape
    size = (min(columns, _MOST_PIXELS[0]), min(rows, _MOST_PIXELS[1]))
    png = _base64(_coloured(values, scale, size, Image.Resampling.BOX), "PNG", compress_level=1)
    return Plot(title, Axis(*span, x_label), heat=Heat(png, span, scale))


def picture(
    title: str, values: NDArray[Any], *, overlay: ArrayLike | None = None, outline: Mask | None = None
) -> Plot:
    """A photo or a thermal image. An overlay is a coarse grid of scores, which tints it."""
    size, scale = (values.shape[1], values.shape[0]), None
    if is_thermal(values):
        scale = (float(values.min()), float(values.max()))
        image = _coloured(values[..., 0], scale, size).convert("RGB")
    else:
        image = Image.fromarray(as_rgb(values))
    if overlay is not None:
        scale = (min(float(np.min(overlay)), 0), float(np.max(overlay)))
        tint = _coloured(overlay, scale, size).convert("RGB")
        image = Image.blend(image.convert("L").convert("RGB"), tint, 0.6)
    if outline is not None:
        edge = Image.fromarray(outline).convert("L").filter(ImageFilter.FIND_EDGES)
        image.paste(_OUTLINE_COLOUR, mask=edge.filter(ImageFilter.MaxFilter(3)) if size[0] > 100 else edge)
    image.thumbnail(_PICTURE_PIXELS)
    jpeg = _base64(image, "JPEG", quality=90, subsampling=0)
    return Plot(
        title,
        Axis(0, 1),
        y_label="°C" * (is_thermal(values) and overlay is None),
        picture=Picture(jpeg, scale),
    )


def _coloured(
    values: ArrayLike, scale: Span, size: tuple[int, int], resampling: int = Image.Resampling.BILINEAR
) -> Image.Image:
    shares = (np.atleast_2d(values) - scale[0]) / ((scale[1] - scale[0]) or 1)
    image = Image.fromarray((shares.clip(0, 1) * 255).round().astype(np.uint8)).resize(size, resampling)
    stops = np.linspace(0, 255, len(HEAT_COLOURS))
    palette = np.stack(
        [np.interp(range(256), stops, channel) for channel in zip(*HEAT_COLOURS, strict=True)], 1
    )
    image.putpalette(palette.astype(np.uint8).tobytes())
    return image


def _base64(image: Image.Image, kind: str, **options: int) -> str:
    image.save(file := io.BytesIO(), kind, **options)
    return base64.b64encode(file.getvalue()).decode()


def _outline(
    x: ArrayLike, y: ArrayLike, spread: ArrayLike
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    return np.append(x, np.flip(x)), np.append(np.add(y, spread), np.flip(np.subtract(y, spread)))


def _thinned(
    x: NDArray[np.float64], y: NDArray[np.float64]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Keeps each stretch's lowest and highest point, so that no spike is lost."""
    if len(x) <= _MOST_POINTS:
        return x, y
    size = math.ceil(len(y) / (_MOST_POINTS // 2))
    stretches = np.pad(y, (0, -len(y) % size), mode="edge").reshape(-1, size)
    starts = np.arange(0, len(y), size)
    kept = np.unique([starts + stretches.argmin(axis=1), starts + stretches.argmax(axis=1)])
    return x[kept], y[kept]
