"""The sheets and rolls that labels are printed on. All lengths are in millimetres."""

from dataclasses import dataclass

Size = tuple[float, float]
_A4, _LETTER = (210, 297), (215.9, 279.4)


@dataclass(frozen=True)
class Stock:
    """Its labels touch from row to row, and their grid is centred on the page."""

    name: str
    page_mm: Size
    label_mm: Size
    columns: int = 1
    rows: int = 1
    gap_mm: float = 0
    """Between columns."""

    @property
    def per_page(self) -> int:
        return self.columns * self.rows

    @property
    def description(self) -> str:
        count = f", {self.per_page} a sheet" if self.per_page > 1 else ""
        return f"{self.name}: {self.label_mm[0]:.3g} × {self.label_mm[1]:.3g} mm{count}"

    def corner_mm(self, position: int) -> Size:
        """The lower left one, measured from the page's. Positions count from 0, along the rows."""
        (width, height), (row, column) = self.label_mm, divmod(position, self.columns)
        pitch = width + self.gap_mm
        left = (self.page_mm[0] - self.columns * pitch + self.gap_mm) / 2
        top = (self.page_mm[1] + self.rows * height) / 2
        return left + column * pitch, top - (row + 1) * height


STOCKS = {
    "l7651": Stock("A4, Avery L7651", _A4, (38.1, 21.2), 5, 13, 2.5),
    "l7654": Stock("A4, Avery L7654", _A4, (45.7, 25.4), 4, 10, 2.6),
    "l7160": Stock("A4, Avery L7160", _A4, (63.5, 38.1), 3, 7, 2.5),
    "5167": Stock("Letter, Avery 5167", _LETTER, (44.45, 12.7), 4, 20, 7.62),
    "5160": Stock("Letter, Avery 5160", _LETTER, (66.675, 25.4), 3, 10, 3.175),
    **{
        f"roll-{width}x{height}": Stock("Roll", (width, height), (width, height))
        for width, height in ((40, 30), (50, 25), (57, 32), (62, 29))
    },
}
