"""Sets text in Noto Sans, and in Noto Sans CJK where that has no glyph."""

from importlib.resources import files
from itertools import groupby
from threading import Lock

from PIL import Image, ImageDraw, ImageFont
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.pdfgen.canvas import Canvas

_FONT = TTFont("NotoSans", str(files("fontpkg_noto_sans") / "files" / "NotoSans[wdth,wght].ttf"))
_CJK_PATH = str(files("noto_cjk_sans_jp_regular") / "NotoSansCJKjp-Regular.otf")
_CJK_PIXELS = 160
# The share of a CJK character's square that lies below the baseline.
_CJK_DESCENT = 0.12
# Saving a document moves the read position of the font file, which all documents share.
FONT_IN_USE = Lock()
pdfmetrics.registerFont(_FONT)


def width_em(text: str) -> float:
    return sum(_FONT.stringWidth(letter, 1) if _is_in_font(letter) else 1 for letter in text)


def wrapped(text: str, line_em: float) -> list[str]:
    """Breaks anywhere, as a code has no words."""
    lines, used_em = [""], 0.0
    for letter in text:
        if (used_em := used_em + width_em(letter)) > line_em and lines[-1]:
            lines.append("")
            used_em = width_em(letter)
        lines[-1] += letter
    return lines


def shortened(text: str, line_em: float) -> str:
    return text if width_em(text) <= line_em else wrapped(text, line_em - width_em("…"))[0] + "…"


def draw(canvas: Canvas, text: str, x_pt: float, y_pt: float, size_pt: float) -> None:
    for in_font, letters in groupby(text, _is_in_font):
        run = "".join(letters)
        if in_font:
            canvas.setFont(_FONT.fontName, size_pt)
            canvas.drawString(x_pt, y_pt, run)
        else:
            for number, letter in enumerate(run):
                canvas.saveState()
                canvas.transform(size_pt, 0, 0, size_pt, x_pt + number * size_pt, y_pt)
                canvas.doForm(_pictured(canvas, letter))
                canvas.restoreState()
        x_pt += width_em(run) * size_pt


def _is_in_font(letter: str) -> bool:
    return ord(letter) in _FONT.face.charToGlyph


def _pictured(canvas: Canvas, letter: str) -> str:
    """reportlab can't embed this font's kind of outline, so each character enters once, as a picture."""
    name = f"u{ord(letter):x}"
    if not canvas.hasForm(name):
        picture = Image.new("L", (_CJK_PIXELS, _CJK_PIXELS), 255)
        font = ImageFont.truetype(_CJK_PATH, _CJK_PIXELS)
        ImageDraw.Draw(picture).text((0, _CJK_PIXELS * (1 - _CJK_DESCENT)), letter, 0, font, "ls")
        canvas.beginForm(name, 0, -1, 1, 1)
        canvas.drawImage(ImageReader(picture), 0, -_CJK_DESCENT, 1, 1)
        canvas.endForm()
    return name
