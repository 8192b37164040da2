"""Between the gripper's one-byte counts and millimetres, speeds and forces."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Scale:
    """A range that the gripper spreads over counts 0 to 255."""

    low: float
    high: float

    def count(self, value: float) -> int:
        if not self.low <= value <= self.high:
            raise ValueError(f"The gripper takes {self.low:g} to {self.high:g}, not {value:g}.")
        return round((value - self.low) * 255 / (self.high - self.low))

    def value(self, count: int) -> float:
        return self.low + count * (self.high - self.low) / 255


SPEED_MM_S = Scale(20, 150)
# Nominal: the count limits the motor's current, and there is no force sensor.
FORCE_N = Scale(20, 235)


@dataclass(frozen=True)
class Calibration:
    """The defaults are the stock fingers'. Sensor pads shift them."""

    open_count: int = 3
    closed_count: int = 230
    stroke_mm: float = 85

    def __post_init__(self) -> None:
        if not (0 <= self.open_count < self.closed_count <= 255 and self.stroke_mm > 0):
            raise ValueError("needs 0 <= open_count < closed_count <= 255 and a positive stroke_mm")

    @property
    def mm_per_count(self) -> float:
        return self.stroke_mm / (self.closed_count - self.open_count)

    def opening_mm(self, count: int) -> float:
        return (self.closed_count - count) * self.mm_per_count

    def count(self, opening_mm: float) -> int:
        return round(self.closed_count - opening_mm / self.mm_per_count)


STOCK_FINGERS = Calibration()
