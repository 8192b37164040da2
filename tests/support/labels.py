"""Reads a PDF of labels as a scanner would: rendered, and cut into its labels first."""

from dataclasses import dataclass

import pypdfium2
import zxingcpp

_MM_PER_PT = 25.4 / 72
_DPI = 200


@dataclass(frozen=True)
class Paper:
    """In millimetres, as the makers state them. They are kept apart from the code's own on purpose."""

    page: tuple
    label: tuple
    first_corner: tuple = (0, 0)
    """From the top left."""
    pitch: tuple = (0, 0)
    grid: tuple = (1, 1)

    @property
    def corners(self):
        (left, top), (columns, rows) = self.first_corner, self.grid
        return [
            (left + x * self.pitch[0], top + y * self.pitch[1]) for y in range(rows) for x in range(columns)
        ]


PAPERS = {
    "l7651": Paper((210, 297), (38.1, 21.2), (4.7, 10.8), (40.6, 21.2), (5, 13)),
    "l7654": Paper((210, 297), (45.7, 25.4), (9.7, 21.5), (48.3, 25.4), (4, 10)),
    "l7160": Paper((210, 297), (63.5, 38.1), (7.3, 15.2), (66, 38.1), (3, 7)),
    "5167": Paper((215.9, 279.4), (44.45, 12.7), (7.62, 12.7), (52.07, 12.7), (4, 20)),
    "5160": Paper((215.9, 279.4), (66.7, 25.4), (4.76, 12.7), (69.85, 25.4), (3, 10)),
    **{f"roll-{w}x{h}": Paper((w, h), (w, h)) for w, h in ((40, 30), (50, 25), (57, 32), (62, 29))},
}


def label_images(pdf, stock="l7651"):
    """Every label of every page. Fails if any ink lies outside them, or within 0.5 mm of an edge."""
    paper, images = PAPERS[stock], []
    for page in pypdfium2.PdfDocument(pdf):
        assert tuple(round(side * _MM_PER_PT, 1) for side in page.get_size()) == paper.page
        image = page.render(scale=_DPI / 72, grayscale=True).to_pil().convert("L")
        for left, top in paper.corners:
            edges = (left + 0.5, top + 0.5, left + paper.label[0] - 0.5, top + paper.label[1] - 0.5)
            box = tuple(round(edge * _DPI / 25.4) for edge in edges)
            images.append(image.crop(box))
            image.paste(255, box)
        assert image.getextrema() == (255, 255), "something is printed outside the labels"
    return images


def scanned(pdf, stock="l7651"):
    """What each label's QR code holds, up to the last one in use. A blank label gives None."""
    texts = [_scan(image) for image in label_images(pdf, stock)]
    while texts and texts[-1] is None:
        texts.pop()
    return texts


def printed_text(pdf):
    return "\n".join(page.get_textpage().get_text_bounded() for page in pypdfium2.PdfDocument(pdf))


def _scan(image):
    if image.getextrema() == (255, 255):
        return None
    [symbol] = zxingcpp.read_barcodes(image, formats=zxingcpp.BarcodeFormat.QRCode)
    assert symbol.format == zxingcpp.BarcodeFormat.QRCode, "phones can't read a Micro QR code"
    return symbol.text
