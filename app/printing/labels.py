"""Draws QR labels. Import it only when needed: it loads reportlab and a font."""

import re
from collections.abc import Sequence
from io import BytesIO
from typing import Any

import segno
from reportlab.lib.units import mm
from reportlab.pdfgen.canvas import Canvas

from app.core.errors import Refusal
from app.printing import lettering
from app.printing.stocks import Stock

_QUIET_MODULES = 4
# Two dots of a 203 dpi roll printer.
_SMALLEST_MODULE_MM = 0.25
_MARGIN_PT = 1.5 * mm
_LINE_HEIGHT = 1.15
_CODE_SIZES_PT = (20, 18, 16, 14, 12, 11, 10, 9, 8, 7, 6, 5, 4)
_SMALLEST_UNBROKEN_PT = 7
_SMALLEST_CAPTION_PT = 5


def labels_pdf(codes: Sequence[str], caption: str, stock: Stock, *, start: int = 1) -> bytes:
    """`start` is the first free label of the first sheet, counted from 1 along the rows."""
    canvas = Canvas(pdf := BytesIO(), (stock.page_mm[0] * mm, stock.page_mm[1] * mm), invariant=True)
    canvas.setTitle(f"Labels: {caption}")
    # "Fit to page" would shift the outer labels off their places.
    canvas.setViewerPreference("PrintScaling", "None")
    for number, code in enumerate(codes):
        position = (start - 1 + number) % stock.per_page
        if number and not position:
            canvas.showPage()
        canvas.saveState()
        canvas.translate(*(length * mm for length in stock.corner_mm(position)))
        _draw_label(canvas, code, caption, stock.label_mm[0] * mm, stock.label_mm[1] * mm)
        canvas.restoreState()
    with lettering.FONT_IN_USE:
        canvas.save()
    return pdf.getvalue()


def _draw_label(canvas: Canvas, code: str, caption: str, width_pt: float, height_pt: float) -> None:
    side_pt = min(height_pt, 0.45 * width_pt)
    _draw_qr(canvas, code, side_pt, (height_pt - side_pt) / 2)
    line_pt = width_pt - side_pt - _MARGIN_PT
    caption_pt = max(_SMALLEST_CAPTION_PT, min(height_pt / 11, line_pt // (lettering.width_em(caption) or 1)))
    size_pt, lines = _fitted(code, line_pt, height_pt - 2 * _MARGIN_PT - caption_pt * _LINE_HEIGHT)
    rows = [(line, size_pt) for line in lines]
    rows.append((lettering.shortened(caption, line_pt / caption_pt), caption_pt))
    top_pt = (height_pt + sum(size for _, size in rows) * _LINE_HEIGHT) / 2
    for text, size in rows:
        lettering.draw(canvas, text, side_pt, top_pt - 0.9 * size, size)
        top_pt -= size * _LINE_HEIGHT


def _draw_qr(canvas: Canvas, code: str, side_pt: float, bottom_pt: float) -> None:
    """The square includes the blank border that a scanner needs."""
    # Unless the symbol names its encoding, a reader has to guess it.
    unicode: dict[str, Any] = {} if code.isascii() else {"mode": "byte", "encoding": "utf-8", "eci": True}
    matrix = segno.make_qr(code, error="M", **unicode).matrix
    module_pt = side_pt / (len(matrix) + 2 * _QUIET_MODULES)
    if module_pt < _SMALLEST_MODULE_MM * mm:
        raise _too_long(code)
    border_pt = _QUIET_MODULES * module_pt
    canvas.saveState()
    canvas.transform(module_pt, 0, 0, -module_pt, border_pt, bottom_pt + side_pt - border_pt)
    # One path of whole numbers: reportlab's own `rect` formats each as a float, which is far slower.
    runs = (
        f"{run.start()} {y} {len(run[0])} 1 re"
        for y, row in enumerate(matrix)
        for run in re.finditer(b"\x01+", bytes(row))
    )
    canvas.addLiteral(" ".join([*runs, "f"]))
    canvas.restoreState()


def _fitted(code: str, width_pt: float, height_pt: float) -> tuple[float, list[str]]:
    """The largest type that shows the whole code, on one line if that can still be read."""
    unbroken_pt = width_pt / (lettering.width_em(code) or 1)
    for size_pt in _CODE_SIZES_PT:
        if size_pt > unbroken_pt >= _SMALLEST_UNBROKEN_PT:
            continue
        lines = lettering.wrapped(code, width_pt / size_pt)
        if len(lines) * size_pt * _LINE_HEIGHT <= height_pt:
            return size_pt, lines
    raise _too_long(code)


def _too_long(code: str) -> Refusal:
    return Refusal(f"The code {code} is too long for labels of this size. Choose larger ones.", field="stock")
